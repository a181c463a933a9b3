import { isDeepStrictEqual } from "node:util";
import type { Demo } from "../../runner/run-demo.ts";
import { isIdle, type Thread } from "../../runner/status-comment.ts";
import type { Script } from "../agent/script.ts";

/** The numbers of the pull requests, and of their issues in the same order. */
export interface Pulls {
  issues: number[];
  slug: number;
  shorten: number;
  count: number;
}

/** The issue that has a plan, and the pull requests of its tasks. */
export interface Planned {
  issue: number;
  pulls: number[];
}

/** Prints the claim. Throws, and so ends the demo, unless `seen` equals `needed`. */
export function claim({ screen }: Demo, text: string, seen: unknown, needed: unknown = true): void {
  const held = isDeepStrictEqual(seen, needed);
  screen.item(held ? "✓" : "✗", text, held ? "green" : "red");
  if (!held)
    throw new Error(`That does not hold: found ${JSON.stringify(seen)}, not ${JSON.stringify(needed)}.`);
}

export function requirePulls(threads: Thread[]): number[] {
  return threads.map((thread) => {
    const { id, state, reason, pull } = thread;
    if ((isIdle(thread) && state !== "in-review") || pull === undefined)
      throw new Error(`Thread ${id} did not reach review (${state}). ${reason}`);
    return pull;
  });
}

type Work = Pick<Script, "tests" | "change">;

export const mergeFiles = (...scripts: Work[]) =>
  Object.assign({}, ...scripts.flatMap((s) => [s.tests, s.change]));
const listPaths = (...scripts: Work[]) => Object.keys(mergeFiles(...scripts)).toSorted();

export async function fetchPullSummary({ maintainer }: Demo, number: number) {
  const { head, draft } = await maintainer.pull(number);
  const [check] = await maintainer.checks(head.sha, "agent");
  return { draft, check: check?.conclusion, files: (await maintainer.files(number)).toSorted() };
}
export const expectedSummary = (...scripts: Work[]) => ({
  draft: false,
  check: "success",
  files: listPaths(...scripts),
});
