import { existsSync } from "node:fs";
import { loadSettings, type Settings } from "../../../config/env/settings.ts";
import { ConfigError } from "../../../text/errors.ts";
import { findInstallSteps } from "../../../config/system-packages.ts";
import { formatCount, formatList } from "../../../text/words.ts";
import { readAppYml } from "../../../web/setup/manifest.ts";
import { checkApp } from "./app.ts";
import { type CheckResult, type Finding, reporter } from "./finding.ts";
import { checkHarnesses } from "./harnesses.ts";
import { installMissing, getMissingPackages } from "./install.ts";
import { checkGit } from "./programs.ts";
import { checkRedis } from "./redis.ts";
import { checkSandbox } from "./sandbox.ts";

const MARKS = { fine: "✓", warning: "!", problem: "✗" };

export async function run(flags: { fix?: boolean; json?: boolean }): Promise<number> {
  let findings = await runChecks();
  if (flags.fix && (await installMissing(findings))) findings = await runChecks();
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
  const { env } = settings.found;
  const sandbox = await checkSandbox(settings.found);
  return [
    ...settings.findings,
    await checkGit(),
    ...(await checkRedis(env)),
    ...sandbox.findings,
    ...(await checkApp(env, readAppYml())),
    ...(await checkHarnesses(settings.found, sandbox.found)),
  ];
}

async function checkSettings(): Promise<CheckResult<Settings>> {
  const { fine, problem } = reporter("settings", "settings");
  try {
    const found = await loadSettings();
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
