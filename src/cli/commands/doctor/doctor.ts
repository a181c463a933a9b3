import { existsSync } from "node:fs";
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  type SystemPackage,
  findInstallSteps,
  formatSteps,
  type InstallStep,
} from "../../../config/system-packages.ts";
import { loadSettings, type Settings } from "../../../config/env/settings.ts";
import { useMachineProxy } from "../../../sandbox/network/machine-proxy.ts";
import { ConfigError } from "../../../text/errors.ts";
import { formatCount, formatList } from "../../../text/words.ts";
import { readAppYml } from "../../../web/setup/manifest.ts";
import { checkApp } from "./app.ts";
import { type CheckResult, type Finding, reporter } from "./finding.ts";
import { checkHarnesses } from "./harnesses.ts";
import { checkGit } from "./programs.ts";
import { checkRedis } from "./redis.ts";
import { checkSandbox } from "./sandbox.ts";
import { checkTools } from "./tools.ts";

const MARKS = { fine: "✓", warning: "!", problem: "✗" };

export async function run(flags: { fix?: boolean; json?: boolean }): Promise<number> {
  let findings = await runChecks();
  if (flags.fix && (await installMissing(getMissingPackages(findings)))) findings = await runChecks();
  const ok = findings.every(({ level }) => level !== "problem");
  console.log(flags.json ? JSON.stringify({ ok, findings }) : formatFindings(findings));
  const missing = getMissingPackages(findings);
  if (!flags.json && !flags.fix && missing.length > 0 && findInstallSteps(missing, process.env.PATH))
    console.log(`\`coppice doctor --fix\` installs ${formatList(missing)}.`);
  return ok ? 0 : 1;
}

/** A new check is one file in doctor/ and one line here. */
async function runChecks(): Promise<Finding[]> {
  const settings = await checkSettings();
  if (!settings.found) return settings.findings;
  const { env, config } = settings.found;
  const sandbox = await checkSandbox(settings.found);
  return [
    ...settings.findings,
    await checkGit(),
    ...(await checkRedis(env)),
    ...sandbox.findings,
    ...(await checkTools(settings.found)),
    ...(await checkApp({ ...env, poll: config.github.poll }, readAppYml())),
    ...(await checkHarnesses(settings.found, sandbox.found)),
  ];
}

async function checkSettings(): Promise<CheckResult<Settings>> {
  const { fine, problem } = reporter("settings", "settings");
  try {
    const found = await loadSettings();
    await useMachineProxy(found.env.variables);
    const { file } = found;
    const text = existsSync(file) ? `${file} has no mistakes.` : `There is no ${file}, so the defaults hold.`;
    return { findings: [fine(text)], found };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const text = "The settings have mistakes, so nothing else was checked.";
    return {
      findings: [problem(text, "Fix them, and run `coppice doctor` again.", { log: error.problems })],
    };
  }
}

function formatFindings(findings: Finding[]): string {
  const lines = findings.flatMap((finding, index) => [
    ...(finding.subject === findings[index - 1]?.subject ? [] : ["", finding.subject]),
    `  ${MARKS[finding.level]} ${finding.text}`,
    ...(finding.log ?? []).map((line) => `      ${line.trim()}`),
    ...(finding.level === "fine" ? [] : [`    Fix: ${finding.fix}`]),
  ]);
  const counts = (["problem", "warning"] as const).flatMap((level) => {
    const count = findings.filter((finding) => finding.level === level).length;
    return count > 0 ? formatCount(count, level) : [];
  });
  return [...lines.slice(1), "", counts.length > 0 ? `${counts.join(" and ")}.` : "All is fine."].join("\n");
}

const STANDARD_ERROR = 2;

const getMissingPackages = (findings: Finding[]) => [
  ...new Set(findings.flatMap((finding) => (finding.level === "fine" ? [] : (finding.install ?? [])))),
];

/** Returns whether anything was run. All output goes to standard error, so that `--json` stays valid. */
async function installMissing(packages: SystemPackage[]): Promise<boolean> {
  if (packages.length === 0) {
    console.error("No program of the system is missing, so --fix has nothing to install.\n");
    return false;
  }
  const steps = findInstallSteps(packages, process.env.PATH);
  if (!steps) {
    console.error(
      `No package manager that Coppice knows is on PATH. Install ${packages.join(", ")} yourself.\n`,
    );
    return false;
  }
  console.error(`Running: ${formatSteps(steps)}`);
  let failure: string | undefined;
  // Only the last step installs, so only its failure counts.
  for (const step of steps) failure = await runStep(step);
  console.error(`${failure ?? "Done."} Checking again.\n`);
  return true;
}

async function runStep([program, ...args]: InstallStep): Promise<string | undefined> {
  const child = spawn(program, args, { stdio: ["inherit", STANDARD_ERROR, STANDARD_ERROR] });
  try {
    await once(child, "exit");
  } catch {
    return `\`${program}\` cannot be run.${program === "sudo" ? " Run that command as root, without it." : ""}`;
  }
  return child.exitCode === 0
    ? undefined
    : `That failed, with ${child.signalCode ?? `exit code ${child.exitCode}`}.`;
}
