import { existsSync } from "node:fs";
import { resolveCredentials } from "../../../agents/accounts.ts";
import { getModelId } from "../../../agents/drivers/providers.ts";
import type { Harness } from "../../../agents/contract.ts";
import { findRate } from "../../../agents/model-proxy/prices.ts";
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
  signInToJson,
  formatSignIn,
} from "../harness/installed.ts";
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

/** A harness that has named accounts signs in with nothing else. */
const getAccounts = ({ name, harness, accounts }: LocalHarness): [string, Harness][] =>
  accounts.length > 0 ? accounts : [[name, harness]];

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
    ...getAccounts(local).map(([choice, account]) => checkSignIn(local, choice, account)),
    ...(await checkPrice(local, settings)),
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
    const fix = `Install it again, or add the folders that it needs to ${mountsKey}.`;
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

/** A missing key is only a warning for a program that is on PATH but not in server.yml. */
function checkSignIn({ name, configured }: LocalHarness, choice: string, harness: Harness): Finding {
  const signIn = harness.signIn();
  const report = reporter(name, "sign-in", { name: choice, ...signInToJson(signIn) });
  const label = choice === name ? "" : `${choice}: `;
  if (!("problem" in signIn)) return report.fine(label + formatSignIn(signIn));
  return report[configured ? "problem" : "warning"](`${label}It cannot sign in.`, signIn.problem);
}

async function checkPrice(
  { name, harness }: LocalHarness,
  { config, env, file }: Settings,
): Promise<Finding[]> {
  const { driver, config: entry } = harness;
  const { model } = entry;
  if (model === undefined) return [];
  const credentials = resolveCredentials(driver, entry, model, env.variables);
  const account = "problem" in credentials ? undefined : credentials.account;
  // Only an API key is billed per token.
  if (account?.kind !== "key") return [];
  const id = driver.getModelApi ? getModelId(account.api, model) : model;
  const { fine, warning } = reporter(name, "price", { model: id });
  if (await findRate(id, account.api, config.prices)) return [fine(`Its model \`${id}\` has a price.`)];
  const text = `Its model \`${id}\` has no price, so its runs show as unpriced and are held by tokens, not dollars.`;
  const fix = `Add \`prices: { ${JSON.stringify(id)}: { input: 3, output: 15 } }\` to ${file}, with its dollars for a million tokens.`;
  return [warning(text, fix)];
}
