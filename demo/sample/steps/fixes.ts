import { followThreads } from "../../runner/follow.ts";
import type { Demo } from "../../runner/run-demo.ts";
import { parseComparison, isIdle } from "../../runner/status-comment.ts";
import type { Gate } from "../agent/script.ts";
import { claim, type Pulls, requirePulls, expectedSummary, fetchPullSummary } from "./claims.ts";
import { showProof, showShortcut } from "./evidence.ts";
import { COUNT, FORK, RETRY, SHORTEN, SLUG } from "../scripts/fixes.ts";

export async function labelIssues(demo: Demo, release: (gate: Gate) => void): Promise<Pulls> {
  const { screen, maintainer, app } = demo;
  screen.heading("1. The maintainer puts the label `agent` on three issues");
  const issues = [];
  for (const { trigger: title, body } of [SLUG, SHORTEN, COUNT]) {
    issues.push(await maintainer.labelIssue({ title, body }, "agent"));
    screen.item(`#${issues.at(-1)}`, title, "bold");
  }
  screen.verbatim("");
  const atOnce = await followThreads(
    demo,
    issues,
    "the agents to start",
    (threads) => threads.every(({ activity }) => activity) || threads.some(isIdle),
  );
  const working = atOnce.filter(({ activity }) => activity).map(({ id }) => id);
  const worktrees = app.worktrees().toSorted();
  release("all-at-work");
  await followThreads(demo, issues, "two pull requests", (all) => all.slice(0, 2).every(isIdle));
  release("others-in-review");
  // A second run is the repair, which pushes nothing until its gate is opened.
  const threads = await followThreads(demo, issues, "the third pull request", (all) =>
    all.every((thread) => isIdle(thread) || thread.runs > 1),
  );
  const pulls = requirePulls(threads);
  const ids = threads.map(({ id }) => id);

  screen.verbatim("");
  claim(demo, "Three agents worked at once, each in its own worktree.", [working, worktrees], [ids, ids]);
  claim(
    demo,
    "Each PR holds only its own change, and its check `coppice / agent` passed.",
    await Promise.all(pulls.map((pull) => fetchPullSummary(demo, pull))),
    [SLUG, SHORTEN, COUNT].map((script) => expectedSummary(script)),
  );
  const [slug = 0, shorten = 0, count = 0] = pulls;
  await showProof(demo, shorten);
  return { issues, slug, shorten, count };
}

/** Returns the number of the fork's pull request. */
export async function review(demo: Demo, { issues, slug, shorten, count }: Pulls): Promise<number> {
  const { screen, maintainer, until } = demo;
  screen.heading("4. The reviewer comments on two pull requests");
  const source = (await maintainer.pull(shorten)).head.sha;
  for (const [pull, comment] of [
    [slug, `/retry ${RETRY.trigger}`],
    [shorten, `/fork ${FORK.trigger}`],
  ] as const) {
    await maintainer.comment(pull, comment);
    screen.item(`PR #${pull}`, comment, "bold");
  }
  screen.verbatim("");
  const holds = async (child: number, parent: number) => {
    const { head } = await maintainer.pull(parent);
    return (await maintainer.commits(child)).some(({ parents }) =>
      parents.some(({ sha }) => sha === head.sha),
    );
  };
  const threads = await followThreads(
    demo,
    issues,
    "the retry, the fork, and the stacked PR to follow its parent",
    async (all) =>
      all.length === 4 && all[0]?.runs === 2 && all.every(isIdle) && requirePulls(all) && holds(count, slug),
  );
  const [, , fork = 0] = requirePulls(threads);

  screen.verbatim("");
  const retried = await fetchPullSummary(demo, slug);
  claim(
    demo,
    `/retry added to PR #${slug}, whose check passed again.`,
    retried,
    expectedSummary(SLUG, RETRY),
  );
  claim(
    demo,
    `PR #${count}, which is stacked on it, took in the new commit with no agent, and still passes.`,
    [await fetchPullSummary(demo, count), threads.at(-1)?.runs],
    [expectedSummary(COUNT), 2],
  );
  claim(
    demo,
    `/fork opened PR #${fork} on top of the work of PR #${shorten}, which is unchanged.`,
    [await fetchPullSummary(demo, fork), (await maintainer.pull(shorten)).head.sha],
    [expectedSummary(SHORTEN, FORK), source],
  );

  await showShortcut(demo, fork, threads[2]?.runs);

  const comparison = await until("the table of alternatives", async () => {
    const table = parseComparison((await maintainer.pull(fork)).body ?? "");
    // Each is run on the other's tests after it is published.
    const isComplete = [/in-review/g, /\d+ of \d+ of/g].every((cell) => table?.match(cell)?.length === 2);
    return isComplete && table;
  });
  const { title, body } = await maintainer.pull(slug);
  screen.heading(`6. The description of PR #${slug}, “${title}”`);
  screen.quote(body ?? "");
  screen.heading(`7. The description of PR #${fork} compares the alternatives, and the reviewer picks one`);
  screen.quote(comparison);
  screen.verbatim("");
  claim(
    demo,
    `PR #${fork} passes the new test of PR #${shorten}, which passes only one of the fork's two.`,
    comparison.match(/\d+ of \d+(?= of)/g),
    ["1 of 2", "1 of 1"],
  );
  return fork;
}

export async function pick(demo: Demo, { shorten }: Pulls, fork: number): Promise<void> {
  const { screen, maintainer, until } = demo;
  screen.verbatim("");
  await maintainer.comment(fork, "/pick");
  screen.item(`PR #${fork}`, "/pick", "bold");
  const { state, merged } = await until("the alternative to be closed", async () => {
    const pull = await maintainer.pull(shorten);
    return pull.closed_at !== null && pull;
  });
  claim(
    demo,
    `The alternative, PR #${shorten}, is closed unmerged, and PR #${fork} stays open.`,
    [state, merged, (await maintainer.pull(fork)).state],
    ["closed", false, "open"],
  );
}
