import type { SystemPackage } from "../../../config/system-packages.ts";

/** Only a `problem` makes the exit code 1. All that is not fine says how to mend it. */
export type Finding = {
  /** What it is about: a check's name, or a harness's. */
  subject: string;
  /** Stays the same when the wording changes. */
  topic: string;
  text: string;
  /** Lines of evidence. */
  log?: string[];
  /** For `--json`: what the text says, as data. */
  facts?: object;
} & (
  | { level: "fine" }
  | { level: "warning" | "problem"; fix: string; /** What `--fix` installs. */ install?: SystemPackage }
);

/** `found` is what later checks need. Without it they are left out. */
export interface CheckResult<Found> {
  findings: Finding[];
  found?: Found;
}
