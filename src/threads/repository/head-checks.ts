/** A check run or a commit status. One that is `stopped` ended with no result, as when it was cancelled. */
interface HeadCheck {
  name: string;
  state: "running" | "passed" | "failed" | "stopped";
  startedAt: number;
}

export const isSameCheck = (one: string, other: string) => one.toLowerCase() === other.toLowerCase();

/**
 * What the checks on a PR's head mean for its merge. `failed` and `running` block it. `excused` ones are overridden,
 * or fail on the base too.
 */
export function judgeChecks(head: HeadCheck[], base: HeadCheck[], despite: string[]) {
  const [failed, excused] = [new Set<string>(), new Set<string>()];
  const running: HeadCheck[] = [];
  for (const check of head.filter(({ state }) => state !== "passed")) {
    const { name, state } = check;
    const onBase = (wanted: HeadCheck["state"]) =>
      base.find((one) => one.name === name && one.state === wanted);
    // A failure cannot be blamed on the PR until the same check has ended on the base.
    const awaited = state === "running" ? check : onBase("running");
    const isOverridden = despite.some((other) => isSameCheck(other, name));
    if (isOverridden || (state !== "running" && onBase("failed"))) excused.add(name);
    else if (awaited) running.push(awaited);
    else failed.add(name);
  }
  return { failed: [...failed], running, excused: [...excused] };
}
