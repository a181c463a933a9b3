import { expect, test } from "vitest";
import { getButtonNames } from "../../src/commands/shared/buttons.ts";
import { NO_EVIDENCE } from "../../src/checks/verdict.ts";
import { decideRepository } from "../../src/threads/repository/decide.ts";
import { viewBatches } from "../../src/threads/views/batches/view.ts";
import { findLastLine, shorten, splitReason } from "../../src/threads/views/inbox/excerpts.ts";
import { getListing } from "../../src/threads/views/inbox/listing.ts";
import { describeRows } from "../../src/threads/views/inbox/rows.ts";
import {
  agentFailed,
  changedNothing,
  failedOnCommit,
  outOfRounds,
} from "../../src/threads/wording/notices.ts";
import { running, say } from "./running.js";

const EMPTY = decideRepository(undefined, { type: "branch-deleted", pull: 0, installation: 1 }, 0).document;

function finished(ending = "done") {
  const simulation = running();
  for (const key of ["run/12-a", "verify/12-a", "publish/12-a"])
    if (simulation.outbox.has(key)) simulation.perform(key, ending);
  return simulation;
}

/** Also checks that each button of the row is one that applies. */
function getRow(issue, document, lost) {
  const row = describeRows(issue, document ?? EMPTY, lost).get("12-a");
  expect(getButtonNames(issue, issue.threads[0])).toEqual(expect.arrayContaining(row.buttons));
  return { ...row, label: row.label?.text, quote: row.quote?.text, section: getListing(issue).section };
}

test.for([
  [
    "asks",
    { label: "Question", quote: "Which?", buttons: ["agent", "resume"], text: { label: "Your answer" } },
  ],
  ["waits", { label: "Permission", quote: "make", buttons: ["allow", "deny"] }],
  ["failed", { label: "Failed", why: "It broke.", buttons: ["retry", "settle"] }],
  ["spent", { label: "Budget", buttons: ["budget"], text: { value: "issue $40" } }],
  ["empty", { label: "Stopped", quote: "No change is right.", buttons: ["agent", "resume"] }],
])(
  "a run that ends as `%s` needs a person, and its row has the reason and the next step",
  ([ending, row]) => {
    expect(getRow(finished(ending).issue)).toMatchObject({
      ...row,
      primary: row.buttons[0],
      section: "needs-you",
    });
  },
);

test.for([
  ["wide", `echo ${"a ".repeat(700)}; rm -r .`],
  ["tall", `${"echo\n".repeat(12)}rm -r .`],
])("a request that is too %s for its row cannot be allowed there", ([, detail]) => {
  const simulation = running();
  simulation.apply({
    type: "permission-asked",
    thread: "12-a",
    request: { digest: "a", tool: "Bash", detail },
  });
  const { buttons, quote } = describeRows(simulation.issue).get("12-a");
  expect([buttons, quote.isCut]).toEqual([["deny"], true]);
});

test("a plan can be started from its row only if the row shows all of it", () => {
  const issue = structuredClone(finished().issue);
  const planner = Object.assign(issue.threads[0], { kind: "planner", pull: undefined });
  expect(getRow(issue)).toMatchObject({ label: "Plan", buttons: ["agent"], section: "needs-you" });
  const task = (id) => ({ id, do: `Write ${id}.` });
  planner.proposal = { tasks: ["api", "ui"].map(task) };
  expect(getRow(issue)).toMatchObject({ quote: "api: Write api.\nui: Write ui.", buttons: ["plan"] });
  planner.proposal.tasks = Array.from({ length: 13 }, (_, index) => task(`part-${index}`));
  expect(getRow(issue).buttons).toEqual([]);
});

const ci = (state) => (thread) =>
  (thread.checks.ci = { commit: thread.pushed, checks: [{ name: "lint", state }] });
const verdict = (more) => (thread) => Object.assign(thread.checks.verdict, more);
const failedStep = { command: "make", result: "failed", ending: "", seconds: 1, log: "a\nNo rule for x\n" };
function conflict(thread, issue) {
  issue.config.together.enabled = true;
  thread.batchStatus = {
    head: thread.pushed,
    kind: "conflicts",
    text: "It conflicts. `/stack #7` has an agent resolve it.",
    repair: { pull: 7 },
  };
}

test.for([
  ["all is well", () => {}, { label: "Ready", primary: "land", section: "in-review" }],
  ["CI fails", ci("failed"), { label: "Failed", why: "CI fails: `lint`.", section: "needs-you" }],
  ["CI runs", ci("running"), { label: "Not ready", buttons: ["land"], section: "in-review" }],
  ["a required check has not come", ci("missing"), { label: "Not ready" }],
  ["CI was cancelled", ci("stopped"), { label: "Not ready", buttons: [] }],
  ["someone has pushed", ({ pull }) => (pull.head = "new"), { label: "Not ready", buttons: [] }],
  ["it is a draft", ({ pull }) => (pull.draft = true), { label: "Not ready", buttons: [] }],
  ["it is stacked", ({ stack }) => (stack.parent = 9), { label: "Stacked", buttons: ["land"] }],
  ["its batch has no verdict", (_, { config }) => (config.together.enabled = true), { label: "Not ready" }],
  ["a command fails", verdict({ steps: [failedStep] }), { label: "Failed", quote: "No rule for x" }],
  [
    "it conflicts",
    conflict,
    { label: "Conflict", why: "It conflicts.", buttons: ["stack"], text: { value: "#7" } },
  ],
  [
    "it changes the checks",
    verdict({ evidence: { ...NO_EVIDENCE, checksChanged: ["Makefile"] } }),
    { label: "To accept", buttons: ["accept"], section: "needs-you" },
  ],
])("the row of a PR where %s", ([, edit, expected]) => {
  const issue = structuredClone(finished().issue);
  issue.config.together.enabled = false;
  edit(issue.threads[0], issue);
  expect(getRow(issue)).toMatchObject(expected);
});

test("a PR says what its landing does, and nothing but the loss once its repository is lost", () => {
  const { issue } = finished();
  const { number, head } = issue.threads[0].pull;
  const entry = { number, head, needs: [], state: { is: "ready" } };
  const queued = { ...EMPTY, queues: [{ base: "main", entries: [entry] }] };
  expect(getRow(issue, queued)).toMatchObject({ label: "Landing", buttons: [] });
  const left = { ...EMPTY, departures: [{ number, head, at: 1, why: "It conflicts with `main`." }] };
  expect(getRow(issue, left)).toMatchObject({
    label: "Not landed",
    why: expect.stringContaining("conflicts"),
  });
  expect(getRow(issue, queued, "removed")).toMatchObject({ label: "No access", buttons: ["settle"] });
});

test("an alternative that the batch leaves out can be picked, beside its evidence", () => {
  const issue = structuredClone(finished().issue);
  const [thread] = issue.threads;
  issue.config.together.enabled = true;
  issue.threads.push({ ...thread, id: "12-b" });
  thread.batchStatus = { head: thread.pushed, kind: "outside", text: "`/pick` changes that." };
  expect(getRow(issue)).toMatchObject({ label: "To decide", buttons: ["pick"], showsEvidence: true });
});

test.for(["asks", "failed", "done"])("a thread keeps its place when it is touched after `%s`", (ending) => {
  const simulation = finished(ending);
  const [before, { touchedAt }] = [getListing(simulation.issue), simulation.thread(0)];
  simulation.now += 60_000;
  say(simulation, "ask", "Why?");
  expect(simulation.thread(0).touchedAt).toBeGreaterThan(touchedAt);
  expect(getListing(simulation.issue)).toEqual(before);
});

test.for([
  ["Error: boom\n    at f (a.js:1:2)\n    at node:internal/main:3:4 {\n}\n\nNode.js v20.1.0", "Error: boom"],
  [
    "npm error 404 Not Found\nnpm error\nnpm error A complete log of this run is in: a.log",
    "npm error 404 Not Found",
  ],
  ["\u001b[31mfatal: no\u001b[0m\r\n   ^^^\n", "fatal: no"],
  ["at least one file is needed", "at least one file is needed"],
  ["", undefined],
])("the last line of %j that says something", ([log, line]) => {
  expect(findLastLine(log)).toBe(line);
});

test("a reason is split whatever its log or its quote holds", () => {
  expect(splitReason(agentFailed("It ended.", "> a\n```\nthe end", ["a.test"]))).toEqual({
    sentences: expect.stringMatching(/^It ended\. The sandbox refused `a\.test`/),
    quote: "",
    lastLine: "the end",
  });
  expect(splitReason(changedNothing("See:\n```\ncode\n```"))).toMatchObject({
    quote: expect.stringContaining("code"),
    lastLine: undefined,
  });
});

test("a cut leaves no half of a secret", () => {
  expect(shorten("the key is sk-0123456789", 20)).toBe("the key is…");
  expect(shorten("KEY=sk-0123456789", 12)).toBe("KEY=…");
});

test("a draft that still fails after its fixes gives its failure once, in the inbox and in its batch", () => {
  const issue = structuredClone(finished().issue);
  const [thread] = issue.threads;
  const { number, head } = Object.assign(thread.pull, { draft: true });
  issue.config.together.enabled = true;
  verdict({ passed: false, steps: [failedStep] })(thread);
  thread.hold = { state: "needs-you", since: 1, reason: outOfRounds(3, failedOnCommit("verify", head)) };
  const why =
    "Checks failed: `make`. Coppice has already tried 3 automatic fixes, which is the limit (`autofix.rounds`).";
  expect(getRow(issue).why).toBe(why);

  const pull = { number, head, branch: thread.branch, base: "main", draft: true, labels: [], issue, thread };
  const [row] = viewBatches({ pulls: [pull], problems: [], reports: [] }).bases[0].rows;
  expect(row.why.replaceAll("\n\n", " ")).toBe(`${why} It is outside the batch until it passes.`);
});
