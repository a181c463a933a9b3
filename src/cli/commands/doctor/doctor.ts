import { readFileSync } from "node:fs";
import { findInstallSteps } from "../../../config/system-packages.ts";
import { formatCount, formatList } from "../../../text/words.ts";
import { checkApp } from "./app.ts";
import type { Finding } from "./finding.ts";
import { checkHarnesses } from "./harnesses.ts";
import { installMissing, getMissingPackages } from "./install.ts";
import { checkGit } from "./programs.ts";
import { checkRedis } from "./redis.ts";
import { checkSandbox } from "./sandbox.ts";
import { checkSettings } from "./settings.ts";

// This file runs from dist/src/cli/commands/doctor.
const MANIFEST = new URL("../../../../../app.yml", import.meta.url);
const MARKS = { fine: "✓", warning: "!", problem: "✗" };

export interface DoctorFlags {
  fix?: boolean;
  json?: boolean;
}

export async function doctor(flags: DoctorFlags): Promise<number> {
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
  const { environment } = settings.found;
  const sandbox = await checkSandbox(settings.found);
  return [
    ...settings.findings,
    await checkGit(),
    ...(await checkRedis(environment)),
    ...sandbox.findings,
    ...(await checkApp(environment, readFileSync(MANIFEST, "utf8"))),
    ...(await checkHarnesses(settings.found, sandbox.found)),
  ];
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
