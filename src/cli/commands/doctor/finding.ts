import type { SystemPackage } from "../../../config/system-packages.ts";

interface Details {
  /** Output that shows the problem. */
  log?: string[];
  /** What `--fix` installs. */
  install?: SystemPackage;
}

/** Only a `problem` makes the exit code 1. */
export type Finding = Details & {
  /** The name of a check or of a harness. */
  subject: string;
  /** Stays the same when the wording changes. */
  topic: string;
  text: string;
  /** For `--json`: what the text says, as data. */
  facts?: object;
} & ({ level: "fine" } | { level: "warning" | "problem"; fix: string });

/** `found` is what later checks need. Without it they are left out. */
export interface CheckResult<Found> {
  findings: Finding[];
  found?: Found;
}

/** Returns one function for each level, which makes a finding about this topic. */
export function reporter(subject: string, topic: string, facts?: object) {
  const about = { subject, topic, facts };
  const withFix =
    (level: "warning" | "problem") =>
    (text: string, fix: string, details?: Details): Finding => ({ ...about, level, text, fix, ...details });
  const fine = (text: string): Finding => ({ ...about, level: "fine", text });
  return { fine, warning: withFix("warning"), problem: withFix("problem") };
}
