import { askToLand, isBatchDone, formatVerdict } from "../runner/batch.ts";
import { followThreads } from "../runner/follow.ts";
import { reportOutcome } from "./outcomes.ts";
import type { Demo } from "../runner/run-demo.ts";
import { filterTasks, type Thread } from "../runner/status-comment.ts";

/** Lands what passes of the user's tasks, and reports on each. True when all landed, and the result passed. */
export async function landTasks(demo: Demo, finished: Thread[], together: boolean): Promise<boolean> {
  const { screen, maintainer } = demo;
  let step = 1;
  const heading = (text: string) => screen.heading(`${++step}. ${text}`);
  let threads = finished;
  let ready = await listReadyPulls(demo, threads);
  const batched = threads.length > 1 && ready.length > 0 && together;
  if (batched) {
    heading("Coppice verifies the pull requests together, and has the agents repair what does not fit");
    threads = await watchBatch(demo, threads);
    ready = (await listReadyPulls(demo, threads)).slice(0, 1);
  }

  const answers = [];
  if (ready.length > 0) heading("The maintainer lands what passes, in the copy");
  for (const pull of ready)
    answers.push(await askToLand(demo, pull, batched ? "/land all --overlap" : "/land"));
  // A PR that landed within an integration PR may be closed, not merged.
  const named = new Set(
    answers.flatMap((text) => /Landed [^.]+/.exec(text)?.[0].match(/\d+/g) ?? []).map(Number),
  );
  const landed = (await maintainer.pulls())
    .filter(({ number, state, merged_at }) => merged_at || (state === "closed" && named.has(number)))
    .map(({ number }) => number);

  heading("What became of each task");
  let merged = 0;
  for (const thread of threads) if (await reportOutcome(demo, thread, landed)) merged++;
  const passed = answers
    .findLast((text) => !text.includes("Nothing was merged"))
    ?.includes("passes its checks.");
  const result = passed
    ? " The merged result passed your checks."
    : " The merged result has not passed your checks.";
  screen.verbatim("");
  screen.say(`Merged ${merged} of ${threads.length}.${merged > 0 ? result : ""}`);
  return merged === threads.length && passed === true;
}

/** The PRs that pass their own checks. */
async function listReadyPulls({ maintainer }: Demo, threads: Thread[]): Promise<number[]> {
  const ready = [];
  for (const { pull } of threads) {
    if (pull === undefined) continue;
    const { draft, head } = await maintainer.pull(pull);
    const [check] = await maintainer.checks(head.sha, "agent");
    if (!draft && check?.conclusion === "success") ready.push(pull);
  }
  return ready;
}

/** Follows the batch until no repair is left, and shows each failing verdict and then where the PRs stand. */
async function watchBatch(demo: Demo, finished: Thread[]): Promise<Thread[]> {
  const { screen, maintainer } = demo;
  const shown = new Set<number>();
  // A repair replaces the verdict in the status comment. The check run stays on the old head.
  async function showFailures(threads: Thread[]): Promise<void> {
    for (const pull of threads.flatMap((thread) => thread.pull ?? [])) {
      for (const { sha } of await maintainer.commits(pull)) {
        for (const check of (await maintainer.checks(sha, "together")).toReversed()) {
          if (check.conclusion !== "failure" || shown.has(check.id)) continue;
          shown.add(check.id);
          screen.item(`PR #${pull}`, `\`coppice / together\` at ${sha.slice(0, 7)}:`, "red");
          screen.quote([formatVerdict(check), check.output.text].filter(Boolean).join("\n\n"));
        }
      }
    }
  }

  let seen = "";
  const issues = [...new Set(finished.map(({ issue }) => issue))];
  const threads = await followThreads(demo, issues, "`coppice / together`", async (all) => {
    const now = all.map(({ state, together }) => `${state} ${together}`).join();
    if (now !== seen) await showFailures(all);
    seen = now;
    return isBatchDone(demo, all);
  });
  await showFailures(threads);

  screen.verbatim("");
  const pulls = (await maintainer.pulls()).toSorted((one, other) => one.number - other.number);
  for (const { number, head, base } of pulls.filter(({ draft }) => !draft)) {
    const [check] = await maintainer.checks(head.sha, "together");
    const parent = pulls.find((other) => other.head.ref === base.ref);
    const stacked = parent ? ` PR #${number} is now stacked on PR #${parent.number}.` : "";
    const passes = check?.conclusion === "success";
    screen.item(
      passes ? "✓" : "✗",
      `\`coppice / together\` on PR #${number}: ${check?.output.title}.${stacked}`,
      passes ? "green" : "red",
    );
  }
  return filterTasks(threads);
}
