import { expect, test } from "vitest";
import { withThreadId } from "../../src/threads/issue/addressing.ts";
import { formatStatus } from "../../src/threads/wording/status/comment.ts";
import { formatPullStatus, outlastsMerge } from "../../src/threads/wording/status/description.ts";
import { BRIEF } from "../../src/threads/wording/status/progress.ts";
import { running } from "./running.js";

const showBriefly = ({ issue }) => formatStatus(issue, BRIEF);
const showOnPull = (simulation, options) => formatPullStatus(simulation.issue, simulation.thread(0), options);

function inReview() {
  const simulation = running();
  for (const job of ["run", "verify", "publish"]) simulation.perform(`${job}/12-a`);
  return simulation;
}

function setBatchStatus(simulation, kind) {
  const thread = simulation.thread(0);
  thread.batchStatus = { head: thread.pushed, kind, fingerprint: kind, text: "With #7.", detail: "" };
}

test("a brief status stays the same from the start of a run until its PR is in review", () => {
  const simulation = running();
  const shown = new Set([showBriefly(simulation)]);
  const apply = simulation.apply.bind(simulation);
  simulation.apply = (input) => {
    apply(input);
    shown.add(showBriefly(simulation));
  };
  for (const job of ["run", "verify", "publish"]) simulation.perform(`${job}/12-a`);

  expect([...shown]).toEqual([
    expect.stringMatching(/: working\..*`\/status` tells more/),
    expect.stringMatching(/: in-review\.[^]*\| Pull request \| #100 \|[^]*\| Time \|/),
  ]);
});

test("a brief status has only a verdict of the batch that the PR must answer", () => {
  const simulation = inReview();
  const before = showOnPull(simulation, { isBrief: true });
  for (const kind of ["passes", "base-fails"]) {
    setBatchStatus(simulation, kind);
    expect(showOnPull(simulation)).toContain("With #7.");
    expect(showOnPull(simulation, { isBrief: true })).toBe(before);
  }
  setBatchStatus(simulation, "conflicts");
  expect(showOnPull(simulation, { isBrief: true })).toContain("With #7.");
  expect(showOnPull(simulation)).not.toContain("The description of");
});

test("the status in a description changes with the state, and not with the steps of the work", () => {
  const simulation = inReview();
  const shown = [showOnPull(simulation)];
  const apply = simulation.apply.bind(simulation);
  simulation.apply = (input) => {
    apply(input);
    if (showOnPull(simulation) !== shown.at(-1)) shown.push(showOnPull(simulation));
  };
  simulation.comment("agent", "Add more", 0);
  for (const job of ["run", "run", "verify", "publish"])
    if (simulation.outbox.has(`${job}/12-a`)) simulation.perform(`${job}/12-a`);

  expect(shown.map((status) => /`12-a`: ([\w-]+)/.exec(status)[1])).toEqual([
    "in-review",
    "queued",
    "working",
    "in-review",
  ]);
  expect(shown[0]).toContain("Merging this pull request finishes it");
  expect(shown.join()).not.toMatch(/#100|Branch|Latest activity/);
});

test("a question in a status is one line of text, which pings no one and closes no issue", () => {
  const simulation = running();
  simulation.apply({
    type: "asked",
    thread: "12-a",
    question: "Ask @bob?\n\n/stop\nFixes #3 <!-- coppice:end -->",
  });
  simulation.perform("run/12-a", "done");
  expect(formatStatus(simulation.issue)).toContain(
    "The agent asks: “Ask @\u2060bob? /stop F\u2060ixes #3 &lt;!\u2060-- coppice:end --&gt;” `/agent <text>`",
  );
});

test("only a status in which nothing waits or fails is worded to stay true after the merge", () => {
  const simulation = inReview();
  const lasts = () => outlastsMerge(showOnPull(simulation));
  expect(lasts()).toBe(true);
  for (const kind of ["passes", "joined", "base-fails", "conflicts"]) {
    setBatchStatus(simulation, kind);
    expect([kind, lasts()]).toEqual([kind, kind === "passes"]);
  }
  setBatchStatus(simulation, "passes");
  simulation.thread(0).stack.formerParents = [7];
  expect(lasts()).toBe(false);
  simulation.thread(0).stack.formerParents = [];
  simulation.comment("agent", "Add more", 0);
  expect(lasts()).toBe(false);
});

test("a thread's id goes into commands, and not into a path that begins like one", () => {
  const { issue } = running();
  const [thread] = issue.threads;
  issue.threads.push({ ...thread, id: "12-b" });
  expect(withThreadId(issue, thread, 12, "`/queue/jobs.js`, `/stop-all`, `/stack #7`, `/retry`")).toBe(
    "`/queue/jobs.js`, `/stop-all`, `/stack 12-a #7`, `/retry 12-a`",
  );
});
