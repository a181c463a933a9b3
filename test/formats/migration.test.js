import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { getVerdictKind } from "../../src/checks/verdict.ts";
import { parseIssue } from "../../src/threads/model/documents.ts";
import { parseRepository } from "../../src/threads/repository/decide.ts";
import { getLandingOwner } from "../../src/threads/repository/landings.ts";
import { nextStep } from "../../src/threads/repository/queue/next-step.ts";

const [sample] = JSON.parse(readFileSync(new URL("format-1.json", import.meta.url), "utf8")).issues;
const [thread] = sample.threads;
const migrate = (ofThread, ofIssue) =>
  parseIssue(JSON.stringify({ ...sample, ...ofIssue, threads: [{ ...thread, ...ofThread }] }));

const shown = { head: "h", kind: "passes", text: "t", detail: "d" };
const [oldStatus, status] = [
  { ...shown, gist: "g" },
  { ...shown, fingerprint: "g" },
];
const task = { id: "a", do: "it", owns: [], after: [], plan: 1, shared: [] };
const message = { id: 1, origin: "follow-up", by: "maintainer", text: "more" };
const work = { head: "h", files: "f" };
const [before, after] = [
  { ...message, place: { number: 2 }, evidence: "log", news: "answer", needs: work },
  { ...message, replyTo: { number: 2 }, supportingText: "log", updates: "answer", neededWork: work },
];

test.for([
  ["parent", "stack.parent", 7],
  ["retarget", "stack.needsRetarget", true],
  ["mergedFor", "stack.lastMergeCause", "merged 7"],
  ["restacked", "stack.cleanMerges", { from: ["a"], to: "b" }],
  ["merging", "merges.unresolved", { ours: "a", theirs: "b", files: ["c"] }],
  ["choices", "merges.choices", [{ side: "ours" }]],
  ["blocked", "waits.blocked", { on: "answer" }],
  ["awaits", "waits.results", [{ repo: 1, thread: "3-a" }]],
  ["cleared", "waits.ignoresBlockers", true],
  ["placed", "waits.ignoresPullLimit", true],
  ["insists", "waits.ignoresUsageLimit", true],
  ["token", "worktree.token", "t"],
  ["unsaved", "worktree.unsaved", true],
  ["questions", "questions.queue", [before], [after]],
  ["questionsUsage", "questions.usage.input", { input: 5 }, 5],
  ["approval", "permissions.request", { digest: "d", tool: "shell", detail: "make" }],
  ["trustedBy", "permissions.allAllowedBy", "maintainer"],
  ["verdict", "checks.verdict", thread.verdict],
  ["rulesAt", "checks.settingsCommit", "c"],
  ["detected", "checks.detected", { verify: ["make test"] }],
  ["heldBack", "checks.pushRefusal", "why"],
  ["delivery", "publishing.pending", { stage: "verify", round: 3 }, { stage: "verify", id: 3 }],
  ["shared", "hasPersonsWork", true],
  ["answerDue", "publishing.runToAnswer", 2],
  ["diff", "publishing.diff", { files: 1, added: 2, removed: 3 }],
  ["standing", "batchStatus", oldStatus, status],
  [
    "part",
    "planTask",
    { ...task, freed: true, holds: ["1-b"] },
    { ...task, startsEarly: true, builtOn: ["1-b"] },
  ],
  ["pull", "pull.isDraftByCoppice", { number: 2, state: "open", head: "h", drafted: true, at: 1 }, true],
  ["delegation", "delegation.asksPermission", { by: [], asks: true }, true],
  ["movedFrom", "fallbackFrom", "second"],
  ["renamed", "namedByAgent", true],
  ["replaced", "replacedPull", 4],
  ["hold", "hold.accessLost", { state: "needs-you", since: 1, reason: "r", cutOff: true }, true],
  ["queue", "queue", [before], [after]],
  ["unfinished", "unfinished", before, after],
  ["runs", "runs.0.message", [{ ...thread.runs[0], message: before }], after],
  ["runs", "runs.0.steering", [{ ...thread.runs[0], steering: [before] }], [after]],
])("a thread's `%s` of format 1 is read as `%s`", ([from, to, value, expected = value]) => {
  expect(migrate({ [from]: value }).threads[0]).toHaveProperty(to, expected);
});

test.for([
  ["standing", "batchStatus", oldStatus, status],
  ["seen", "observed", { at: 1, open: false, labels: ["agent"] }],
  ["doubtedAt", "rerunRequestedAt", 5],
  ["haltedAt", "stopRequestedAt", 6],
  ["said", "postedTopics", ["threads"]],
  ["batched", "addedToBatch", [{ pull: 2, at: 1 }]],
])("an issue's `%s` of format 1 is read as `%s`", ([from, to, value, expected = value]) => {
  expect(migrate({}, { [from]: value })).toHaveProperty(to, expected);
});

test("a repository's fields of format 1 are read by their new names", () => {
  const [doomed, timetable] = [
    [{ pull: 2, branch: "b", head: "h", base: "main" }],
    { readAt: 1, schedules: [] },
  ];
  const stored = { format: 1, landings: [], snapshots: [], doomed, timetable };
  expect(parseRepository(JSON.stringify(stored))).toMatchObject({
    branchesToDelete: doomed,
    scheduling: timetable,
  });
});

const readLanding = (more) => {
  const pulls = [1, 2, 3].map((number) => ({ number, head: `h${number}` }));
  const asked = { id: "1-1", base: "main", by: "maintainer", place: { number: 3 }, issue: 3, startedAt: 5 };
  const landing = { ...asked, pulls, tip: "t", asOne: false, said: [], ...more };
  return parseRepository(JSON.stringify({ format: 1, landings: [landing], snapshots: [], doomed: [] }))
    .queues[0];
};

test("a landing of format 1 becomes a queue that goes on from where it was", () => {
  const clock = { now: 10, startedAt: 10, restoredAt: -1 };
  expect(getLandingOwner(readLanding())).toBe("landing-1-1");
  expect(nextStep(readLanding(), clock).type).toBe("verify");

  const pulls = [{ number: 1, head: "a", merged: true }, ...[2, 3].map((number) => ({ number, head: "b" }))];
  const half = readLanding({ proved: {}, pulls });
  expect(nextStep(half, clock)).toMatchObject({
    type: "start-round",
    entries: [{ number: 2 }, { number: 3 }],
  });
  expect(half.requests).toMatchObject([{ id: "1-1", replyTo: { number: 3 }, pulls: [1, 2, 3] }]);

  const asOne = readLanding({ proved: {}, asOne: true, integration: { number: 4, head: "i" } });
  expect(asOne.integration).toMatchObject({
    branch: "coppice/landing/1-1-5",
    pull: { number: 4, head: "i" },
  });
  expect(readLanding({ stoppedBy: "maintainer" }).entries[0].stop).toBe("maintainer stopped it.");
});

test("a verdict of format 1 still fails for files outside the task's paths", () => {
  const { checks } = migrate({ verdict: { ...thread.verdict, strays: ["a"] } }).threads[0];
  expect(getVerdictKind(checks.verdict)).toBe("fails");
});

test("a migrated document is not migrated again", () => {
  const issue = migrate({ parent: 7, questions: [before] });
  expect(parseIssue(JSON.stringify(issue))).toEqual(issue);
});
