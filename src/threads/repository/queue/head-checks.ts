/** A check run or a commit status. One that is `stopped` ended with no result, as when it was cancelled. */
export interface HeadCheck {
  name: string;
  state: "running" | "passed" | "failed" | "skipped" | "stopped";
  startedAt: number;
}

const passes = ({ state }: HeadCheck) => state === "passed" || state === "skipped";

export const isSameCheck = (one: string, other: string) => one.toLowerCase() === other.toLowerCase();

/**
 * What the checks on a PR's head mean for its merge. `failed` and `running` block it. `excused` ones are overridden,
 * or fail on the base too.
 */
export function judgeChecks(head: (HeadCheck & { onBase: HeadCheck[] })[], despite: string[]) {
  const [failed, excused] = [new Set<string>(), new Set<string>()];
  const running: HeadCheck[] = [];
  for (const check of head.filter((one) => !passes(one))) {
    const { name, state } = check;
    const onBase = (wanted: HeadCheck["state"]) => check.onBase.find((one) => one.state === wanted);
    // A failure cannot be blamed on the PR until the same check has ended on the base.
    const awaited = state === "running" ? check : onBase("running");
    const isOverridden = despite.some((other) => isSameCheck(other, name));
    if (isOverridden || (state !== "running" && onBase("failed"))) excused.add(name);
    else if (awaited) running.push(awaited);
    else failed.add(name);
  }
  return { failed: [...failed], running, excused: [...excused] };
}

/** The required checks that GitHub does not count as passed. It excuses none, and wants all results of a name to pass. */
export function listUnmetChecks(head: HeadCheck[], required: string[]) {
  return required.flatMap((name): { name: string; state: string; conclusion?: string }[] => {
    const results = head.filter((check) => check.name === name);
    if (results.length === 0) return [{ name, state: "missing" }];
    return results.filter((check) => !passes(check)).slice(0, 1);
  });
}
