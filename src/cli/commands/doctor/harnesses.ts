import { existsSync } from "node:fs";
import { lastLines } from "../../../agents/acp-registry/untrusted-text.ts";
import { readVersion } from "../../../agents/version.ts";
import { formatList } from "../../../text/words.ts";
import type { Sandbox } from "../../../sandbox/contract.ts";
import { buildSearchPath } from "../../../sandbox/variables.ts";
import {
  formatInstallAdvice,
  type LocalHarness,
  findLocalHarnesses,
  formatAbilities,
} from "../harness/installed.ts";
import { checkAccounts, getAccounts } from "./accounts.ts";
import { type Finding, reporter } from "./finding.ts";
import { checkRipgrep } from "./programs.ts";
import type { Settings } from "../../../config/env/settings.ts";

/** Without a sandbox, no harness is run. */
export async function checkHarnesses(settings: Settings, sandbox: Sandbox | undefined): Promise<Finding[]> {
  const installed = await findLocalHarnesses(settings.config, settings.env.variables);
  const findings = await Promise.all(installed.map((local) => checkHarness(local, settings, sandbox)));
  const isReady = (local: LocalHarness) =>
    local.found !== "no" && getAccounts(local).some(([, harness]) => !("problem" in harness.signIn()));
  if (installed.some(isReady)) return findings.flat();
  const text = "No harness has both its program and a sign-in, so this worker can run no agent.";
  const fix =
    installed.length > 0 ? "Fix one of those above." : "`coppice harness list` shows how to install one.";
  return [...findings.flat(), reporter("harnesses", "harnesses").problem(text, fix)];
}

async function checkHarness(local: LocalHarness, settings: Settings, sandbox?: Sandbox): Promise<Finding[]> {
  const { name: subject, harness } = local;
  const { abilities } = harness.driver;
  const { variables } = settings.env;
  const caveat = harness.config.type === "acp" ? "As far as the agent allows: " : "";
  return [
    await checkProgram(local, settings.file, sandbox),
    ...(harness.config.type === "opencode" && local.found !== "no"
      ? [await checkRipgrep(subject, buildSearchPath(variables, settings.config.mounts), variables.PATH)]
      : []),
    ...(await checkAccounts(local, settings)),
    reporter(subject, "abilities", abilities).fine(caveat + formatAbilities(abilities)),
  ];
}

async function checkProgram(local: LocalHarness, file: string, sandbox?: Sandbox): Promise<Finding> {
  const { name, program, found } = local;
  const { driver, config } = local.harness;
  const facts = { type: config.type, program };
  const { fine, warning, problem } = reporter(name, "program", facts);
  if (found === "no") return warning(`\`${program}\` was not found.`, formatInstallAdvice(local, file));
  const mountsKey = `\`harnesses.${name}.mounts\` in ${file}`;
  const missing = config.mounts.find((folder) => !existsSync(folder));
  if (missing)
    return problem(`Its mount ${missing} does not exist.`, `Create it, or take it out of ${mountsKey}.`);
  // A harness of type `command` cannot be asked for its version: running it would start work.
  if (!sandbox || found === "checkout" || config.type === "command")
    return fine(
      `Its program is ${program}${found === "checkout" ? " in each repository" : ""}. It was not run.`,
    );

  const answer = await readVersion(config, sandbox);
  if (!answer.runs) {
    const text = `${program} ${answer.reason}, when started with an empty home and no secrets.`;
    const how = driver.install ? ` with \`${driver.install}\`` : "";
    const fix = `Install it again${how}, or add the folders that it needs to ${mountsKey}.`;
    return problem(text, fix, { log: lastLines(answer.log, 6) });
  }
  const { version } = answer;
  const isTested = version !== undefined && driver.tested.includes(version);
  const report = reporter(name, "program", { ...facts, version: version ?? null, tested: isTested });
  const runs = `${driver.title}, ${version ? `version ${version}` : "which tells no version"}, at ${program}.`;
  if (isTested) return report.fine(`${runs} This version is tested.`);
  const isKnown = driver.tested.length > 0;
  return report.warning(
    `${runs} Coppice was ${isKnown ? `tested only with ${formatList(driver.tested)}` : "not tested with it"}.`,
    `Try it with \`coppice demo --repo . --task "…" --harness ${name}\`${isKnown ? ", and if that fails, install a tested version" : ""}.`,
  );
}
