import { followThreads } from "../../runner/follow.ts";
import type { Demo } from "../../runner/run-demo.ts";
import { isIdle, parsePlan, type Thread } from "../../runner/status-comment.ts";
import type { Gate } from "../agent/script.ts";
import { claim, type Planned, requirePulls, expectedSummary, fetchPullSummary } from "./claims.ts";
import { LINKS, TASKS } from "../scripts/plan.ts";

/** Its agent is at its gate, or has ended before it got there. */
const hasBegun = (thread: Thread) =>
  thread.activity !== undefined || (isIdle(thread) && thread.state !== "blocked");

/** Returns the number of the issue. */
export async function askForPlan(demo: Demo): Promise<number> {
  const { screen, maintainer, until } = demo;
  screen.heading("8. A larger issue gets the label `agent:plan`, and a planner splits it into tasks");
  const before = (await maintainer.pulls()).length;
  const issue = await maintainer.labelIssue(LINKS, "agent:plan");
  screen.item(`#${issue}`, LINKS.title, "bold");
  screen.verbatim("");
  const threads = await followThreads(demo, [issue], "the planner", (all) => all.every(isIdle));
  const posted = await until("the plan", async () => (await maintainer.readComments(issue)).notices[0]);

  screen.verbatim("");
  screen.quote(posted);
  screen.verbatim("");
  claim(
    demo,
    "The plan is posted. No task has started, since it waits for a person to agree.",
    [
      /A plan of (\d+) tasks/.exec(posted)?.[1],
      threads.map(({ state, opensPull }) => ({ state, opensPull })),
      (await maintainer.pulls()).length,
    ],
    [String(TASKS.length), [{ state: "needs-you", opensPull: false }], before],
  );
  return issue;
}

export async function runPlan(demo: Demo, issue: number, release: (gate: Gate) => void): Promise<Planned> {
  const { screen, maintainer, app } = demo;
  screen.heading("9. The maintainer agrees. The contract goes first, and then the other two work at once");
  await maintainer.comment(issue, "/plan go");
  screen.item(`#${issue}`, "/plan go", "bold");
  screen.verbatim("");
  // The first thread is the planner's.
  const [, ...started] = await followThreads(
    demo,
    [issue],
    "the contract's agent",
    ([, contract]) => contract !== undefined && hasBegun(contract),
  );
  release("others-blocked");
  const [, , ...atOnce] = await followThreads(
    demo,
    [issue],
    "the two tasks after the contract",
    (all) => all.slice(2).every(hasBegun) || all.every(isIdle),
  );
  const worktrees = app.worktrees();
  release("both-at-work");
  const [, ...threads] = await followThreads(demo, [issue], "the tasks' pull requests", (all) =>
    all.every(isIdle),
  );
  const pulls = requirePulls(threads);
  const [contract = 0, ...after] = pulls.toSorted((one, other) => one - other);

  screen.verbatim("");
  screen.say(`The status comment of #${issue}:`);
  screen.quote(parsePlan((await maintainer.readComments(issue)).status ?? "") ?? "");
  screen.verbatim("");
  claim(
    demo,
    "Two tasks were blocked while the contract was written, and then worked at once in their own worktrees.",
    [
      started.map(({ state }) => state),
      atOnce.map(({ id, activity }) => activity !== undefined && worktrees.includes(id)),
    ],
    [
      ["working", "blocked", "blocked"],
      [true, true],
    ],
  );
  const { head } = await maintainer.pull(contract);
  const fetchStart = async (pull: number) => [
    (await maintainer.pull(pull)).base.ref,
    (await maintainer.commits(pull))[0]?.parents[0]?.sha,
  ];
  claim(
    demo,
    `PRs #${after.join(" and #")} start from the contract's commit, and are stacked on its PR #${contract}.`,
    await Promise.all(after.map(fetchStart)),
    after.map(() => [head.ref, head.sha]),
  );
  const fetchParentIssue = async (pull: number) =>
    /^Part of #(\d+)$/m.exec((await maintainer.pull(pull)).body ?? "")?.[1];
  claim(
    demo,
    `Each PR changes only the paths that its task owns, passes, and says “Part of #${issue}”.`,
    await Promise.all(
      pulls.map(async (pull) => [await fetchPullSummary(demo, pull), await fetchParentIssue(pull)]),
    ),
    TASKS.map((task) => [expectedSummary(task), String(issue)]),
  );
  return { issue, pulls };
}
