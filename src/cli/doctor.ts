import { counted } from "../merge/report.ts";
import type { Finding } from "./doctor/finding.ts";
import { checkHarnesses } from "./doctor/harnesses.ts";
import { checkSandbox } from "./doctor/sandbox.ts";
import { checkSettings } from "./doctor/settings.ts";

const MARKS = { fine: "✓", warning: "!", problem: "✗" };

export async function doctor(flags: { json?: boolean }): Promise<number> {
  const findings = await examine();
  const ok = findings.every(({ level }) => level !== "problem");
  console.log(flags.json ? JSON.stringify({ ok, findings }) : inWords(findings));
  return ok ? 0 : 1;
}

/** A new check is one file in doctor/ and one line here. */
async function examine(): Promise<Finding[]> {
  const settings = await checkSettings();
  if (!settings.found) return settings.findings;
  const sandbox = await checkSandbox(settings.found);
  return [
    ...settings.findings,
    ...sandbox.findings,
    ...(await checkHarnesses(settings.found, sandbox.found)),
  ];
}

function inWords(findings: Finding[]): string {
  const lines = findings.flatMap((finding, index) => [
    ...(finding.subject === findings[index - 1]?.subject ? [] : ["", finding.subject]),
    `  ${MARKS[finding.level]} ${finding.text}`,
    ...(finding.log ?? []).map((line) => `      ${line.trim()}`),
    ...(finding.level === "fine" ? [] : [`    Fix: ${finding.fix}`]),
  ]);
  const counts = (["problem", "warning"] as const).flatMap((level) => {
    const count = findings.filter((finding) => finding.level === level).length;
    return count > 0 ? counted(count, level) : [];
  });
  return [...lines.slice(1), "", counts.length > 0 ? `${counts.join(" and ")}.` : "All is fine."].join("\n");
}
