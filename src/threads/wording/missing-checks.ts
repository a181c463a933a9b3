import { code } from "../../text/markdown/escape.ts";

/** A check that is waited for, and has not passed. */
export interface AbsentResult {
  name: string;
  state: string;
  conclusion?: string;
}

const MAX_EXPLAINED = 5;

const ENDINGS: Record<string, string> = {
  cancelled: "was cancelled.",
  action_required: "waits for someone to act on it.",
  stale: "never ended, and GitHub has marked it as stale.",
};

/** A matrix adds to a job's name, and a workflow that is called puts its caller's name first. */
function findSimilar(name: string, reported: string[]) {
  const [wanted, toCore] = [name.toLowerCase(), (one: string) => one.replace(/^.* \/ | \(.*\)$/g, "")];
  return reported.find((other) => other !== name && toCore(other.toLowerCase()) === toCore(wanted));
}

function explain({ name, state, conclusion = "" }: AbsentResult, reported: string[]) {
  if (state === "running") return "has not ended.";
  if (state === "failed") return "failed.";
  if (state === "stopped") return ENDINGS[conclusion] ?? "ended with no result.";
  if (state === "skipped") return "was skipped, and no other job ran. See the `if` of its job.";
  const similar = findSimilar(name, reported);
  return similar ? `never started, but ${code(similar)} did. Is the name still right?` : "never started.";
}

/** One sentence for each check. `ifMissing` is the likely cause of one that never started and has no look-alike. */
export function explainAbsentResults(checks: AbsentResult[], reported: string[], ifMissing: string): string {
  const more = checks.length - MAX_EXPLAINED;
  return [
    ...checks.slice(0, MAX_EXPLAINED).map((check) => `${code(check.name)} ${explain(check, reported)}`),
    ...(more > 0 ? [`${more} more did not pass.`] : []),
    ...(checks.some(({ name, state }) => state === "missing" && !findSimilar(name, reported))
      ? [ifMissing]
      : []),
  ].join(" ");
}

export const WHY_NO_RUN =
  "GitHub starts no workflow for a pull request that conflicts, for a commit that says `[skip ci]`, or where a `branches` or `paths` filter leaves it out.";
