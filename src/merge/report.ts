import { formatCount, formatList } from "../text/words.ts";
import type { Pair, Settlement } from "./contract.ts";
import type { Failure, Proof, Trial } from "./search/contract.ts";

/** The JSON of `coppice verify`, and the outputs of the Action. */
interface Report {
  passing: string[];
  failing: string[][];
  conflicts: Pair[];
  unverified: string[];
  /** Left out for dropping tests or changing the checks. They are `unverified` too. */
  weakened: string[];
  baseFails: boolean;
  flaky: boolean;
  runs: number;
  commit: string | null;
  /** What was settled in `commit`. Absent when nothing was. */
  settled?: Settlement[];
}

interface BranchVerdict {
  verdict: "passes" | "fails" | "weakened" | "conflicts" | "unverified";
  /** Continues the verdict as a phrase, as in "fails" + "on its own". */
  why: string;
}

type FormatName = (name: string) => string;

export const MAX_RUNS = 100;

/** `names` are the branches as they were given. */
export function buildReport(proof: Proof, names: string[]): Report {
  const { passing, conflicts, baseFails, flaky, runs } = proof;
  // A branch can merge with each of two others and not with both, and then no pair accounts for it.
  const isUnverified = (name: string) => {
    const { verdict } = getBranchVerdict(proof, name, String);
    const paired = conflicts.some(({ between }) => between.includes(name));
    return verdict === "unverified" || verdict === "weakened" || (verdict === "conflicts" && !paired);
  };
  return {
    passing,
    failing: proof.failing.filter(({ weakened }) => !weakened).map((failure) => failure.names),
    conflicts,
    unverified: names.filter(isUnverified),
    weakened: names.filter((name) => getBranchVerdict(proof, name, String).verdict === "weakened"),
    baseFails,
    flaky,
    runs,
    commit: proof.commit ?? null,
    ...(proof.settled && { settled: proof.settled }),
  };
}

export function hasFinding(proof: Proof): boolean {
  return (
    proof.baseFails ||
    [proof.failing, proof.conflicts, proof.held, proof.unverified].some((list) => list.length > 0)
  );
}

export function getBranchVerdict(proof: Proof, name: string, format: FormatName): BranchVerdict {
  const others = (names: string[]) => formatList(names.filter((other) => other !== name).map(format));
  if (proof.passing.includes(name)) {
    const leftOut = proof.failing.filter(({ names }) => names.includes(name)).map(({ leftOut }) => leftOut);
    return { verdict: "passes", why: leftOut.length > 0 ? `without ${others(leftOut)}` : "" };
  }
  const failure = proof.failing.find(({ leftOut }) => leftOut === name);
  if (failure) {
    const how = failure.names.length > 1 ? `together with ${others(failure.names)}` : "on its own";
    return failure.weakened
      ? { verdict: "weakened", why: `the checks ${how}` }
      : { verdict: "fails", why: how };
  }
  const held = proof.held.find((each) => each.name === name);
  if (held?.why === "conflict") return { verdict: "conflicts", why: `with ${format(held.by)}` };
  if (held)
    return { verdict: "unverified", why: `because it is stacked on ${format(held.by)}, which is left out` };
  if (proof.baseFails) return { verdict: "unverified", why: "because the base fails" };
  return {
    verdict: "unverified",
    why: proof.flaky
      ? "because the command is flaky, or the runs were used up"
      : "because the runs were used up",
  };
}

export function describeFailure(
  { names, weakened }: Pick<Failure, "names" | "weakened">,
  format: FormatName,
): string {
  const [one, many] = weakened ? ["weakens the checks", "weaken the checks"] : ["fails", "fail"];
  return `${formatList(names.map(format))} ${names.length === 1 ? `${one} on its own` : `${many} together`}`;
}

export function describeTrial(
  { names, repeat, without, only }: Pick<Trial, "names" | "repeat" | "without" | "only">,
  base: string,
): string {
  const set = names.length === 0 ? `${base} alone` : [base, ...names].join(" + ");
  const what = only ? `${set}, only ${formatCount(only.length, "test")}` : set;
  if (without !== undefined) return `${what}, to see that it passes now without ${without}`;
  return repeat ? `${what}, again, to rule out a flake` : what;
}

export const FLAKY_NOTE =
  "The command is flaky: it failed and passed on the same files. No branch is blamed for that.";
