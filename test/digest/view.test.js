import { expect, test } from "vitest";
import { NO_EVIDENCE } from "../../src/checks/verdict.ts";
import { usageSchema } from "../../src/threads/model/usage.ts";
import { decideRepository } from "../../src/threads/repository/decide.ts";
import { isEmpty } from "../../src/threads/views/digest/contract.ts";
import { buildDigest } from "../../src/threads/views/digest/digest.ts";
import { running, say } from "../threads/running.js";

const EMPTY = decideRepository(undefined, { type: "branch-deleted", pull: 0, installation: 1 }, 0).document;
const TEST = { name: "adds", file: "a.test.js" };

function finished(ending = "done") {
  const simulation = running();
  for (const key of ["run/12-a", "verify/12-a", "publish/12-a"])
    if (simulation.outbox.has(key)) simulation.perform(key, ending);
  return simulation;
}
const IN_REVIEW = finished().issue;

/** An issue whose PR has that number and passes its own checks. Its head is `h` and the number. */
function withPull(number, edit = () => {}) {
  const issue = structuredClone(IN_REVIEW);
  const [thread] = issue.threads;
  const [id, head] = [`${number + 100}-a`, `h${number}`];
  issue.key.number = number + 100;
  Object.assign(thread, { id, family: id, pushed: head, work: { head, files: head } });
  Object.assign(thread.pull, { number, head });
  thread.checks.verdict.commit = head;
  thread.batchStatus = { head, kind: "passes", fingerprint: "", text: "", detail: "" };
  edit(thread, issue);
  return issue;
}

const toHead = (number) => ({ number, head: `h${number}` });
const proved = (numbers, more) => ({
  ...EMPTY,
  heads: numbers.map((number) => ({ ...toHead(number), state: "green", since: 0 })),
  proofs: [{ base: "main", commit: "c", pulls: numbers.map(toHead), verifyMethod: "", ...more }],
});
const entry = (number, more) => ({
  ...toHead(number),
  joinedAt: 1,
  lookedAt: 1,
  needs: [],
  despite: [],
  command: "/land",
  state: { is: "ready" },
  ...more,
});
const view = (issues, document = EMPTY, more = {}) =>
  buildDigest({ issues, document, reports: [], since: 0, until: 1e6, cost: undefined, ...more });
const numbers = (pulls) => pulls.map(({ pull }) => pull);
const commands = ({ actions }) => actions.map(({ command }) => command);

test("the order is the queue's round, the rest of the queue, and then the batch with each stack from its bottom", () => {
  const issues = [1, 2, 3, 4, 5, 6].map((number) =>
    withPull(
      number,
      (thread) => number === 1 && Object.assign(thread, { stack: { parent: 3 }, base: { branch: "three" } }),
    ),
  );
  const queue = { base: "main", entries: [entry(5), entry(6)], round: { pulls: [toHead(6)] } };
  const { ready } = view(issues, { ...proved([1, 2, 3, 4]), queues: [queue] });
  expect(ready.map(({ pull, status, base }) => `${pull} ${status} ${base}`)).toEqual([
    "6 queued main",
    "5 queued main",
    "3 batch main",
    "1 batch main",
    "2 batch main",
    "4 batch main",
  ]);
});

const shown = (more) => ({ open: [{ ...toHead(1), title: "", base: "main", draft: false, ...more }] });
const waiting = (on) => ({ state: { is: "waiting", since: 0, waits: [{ on, text: "`ci` on #1" }] } });
const queued = (more) => ({ ...proved([1]), queues: [{ base: "main", entries: [entry(1, more)] }] });
const inCi = (more) => ({ ci: new Map([[1, { failed: [], isPending: false, ...more }]]) });
const verdict = (more) => (thread) => Object.assign(thread.checks.verdict, more);
const step = (result) => ({ command: "npm test", result, ending: "", seconds: 1, log: "" });

test.for([
  ["nothing is wrong", {}, "ready"],
  ["GitHub shows the same head", { facts: shown() }, "ready"],
  ["GitHub shows another head", { facts: shown({ head: "new" }) }, "under way"],
  ["GitHub shows a draft", { facts: shown({ draft: true }) }, "under way"],
  ["GitHub shows it closed", { facts: { open: [] } }, undefined],
  ["the batch has no verdict", { document: EMPTY }, "under way"],
  ["the base has moved", { document: proved([1], { outdatedAt: 1 }) }, "under way"],
  ["the proof is withdrawn", { document: proved([1], { withdrawn: true }) }, "under way"],
  ["it is stacked on an unknown PR", { edit: (thread) => (thread.stack.parent = 9) }, "under way"],
  ["a follow-up waits", { edit: (thread) => thread.queue.push({ id: 9, origin: "follow-up" }) }, "under way"],
  ["an agent's review is due", { edit: (thread) => (thread.firstReview = "due") }, "under way"],
  ["an agent reviews it", { edit: (thread) => (thread.review = {}) }, "under way"],
  ["GitHub shows that CI has passed", { facts: inCi() }, "ready"],
  ["GitHub shows that CI runs", { facts: inCi({ isPending: true }) }, "under way"],
  ["GitHub shows that CI fails", { facts: inCi({ failed: ["lint"], isPending: true }) }, "failure"],
  ["CI has no result", { edit: verdict({ steps: [], unverified: "ci" }) }, "under way"],
  ["the queue waits for CI", { document: queued(waiting("ci")) }, "under way"],
  ["the queue has an older head", { document: queued({ head: "old" }) }, "under way"],
  ["the queue waits for people", { document: queued(waiting("people")) }, "landing"],
  ["its checks fail", { edit: verdict({ steps: [step("failed")] }) }, "failure"],
  ["CI fails", { edit: verdict({ failedInCi: ["lint"] }) }, "failure"],
  ["its base fails", { edit: verdict({ steps: [step("base-fails")] }) }, "unverified"],
  ["no check ran", { edit: verdict({ steps: [], unverified: "none" }) }, "unverified"],
  ["it drops a test", { edit: verdict({ evidence: { ...NO_EVIDENCE, dropped: [TEST] } }) }, "weakened"],
  ["it brings its own checks", { edit: (thread) => (thread.init = {}) }, "decision"],
])("a PR where %s", ([, { edit, document = proved([1]), facts }, expected]) => {
  const { ready, underWay, needs } = view([withPull(1, edit)], document, facts);
  const found = [
    ...ready.map(() => "ready"),
    ...underWay.map(() => "under way"),
    ...needs.map(({ kind }) => kind),
  ];
  expect(found).toEqual(expected ? [expected] : []);
});

test("a PR is not ready if the one below it is not, or if its alternative is", () => {
  const issues = [
    withPull(1, verdict({ evidence: { ...NO_EVIDENCE, dropped: [TEST], checksChanged: ["Makefile"] } })),
    withPull(2, (thread) => (thread.stack.parent = 1)),
    withPull(3),
    withPull(4, (thread) => (thread.family = "103-a")),
  ];
  const { ready, underWay, needs } = view(issues, proved([2, 3, 4]));
  expect([numbers(ready), underWay]).toMatchObject([
    [3],
    [{ pull: 2, why: "It is built on #1, which is not ready." }],
  ]);
  expect(needs.map((need) => [need.on, need.why, commands(need)[0]])).toEqual([
    [1, "It drops a.test.js: adds from the tests, and changes what the checks run, in Makefile.", "/accept"],
    [4, "It is an alternative to #3, and only one of them can land.", "/pick"],
  ]);
});

test("a conflict in the batch needs a person only once its repair no longer waits for other PRs", () => {
  const text = "It conflicts with #2 in `a.js`. `/stack #2` gives the agent the merge.";
  const conflict = (repair) =>
    view([withPull(1, ({ batchStatus }) => Object.assign(batchStatus, { kind: "conflicts", text, repair }))]);
  expect(conflict(undefined).needs).toEqual([]);
  expect(conflict({ pull: 2 }).needs).toMatchObject([
    { kind: "conflict", why: "It conflicts with #2 in a.js.", actions: [{ command: "/stack #2" }] },
  ]);
});

test.for([
  ["asks", { kind: "question", quote: "Which?" }, "/agent Blue"],
  ["waits", { kind: "permission", quote: "make" }, "/allow"],
  ["failed", { kind: "failure", why: "It broke." }, "/retry"],
  ["spent", { kind: "budget", why: expect.stringContaining("$20.00") }, "/budget issue $40"],
  ["empty", { kind: "stopped", why: expect.stringContaining("No change is right.") }, "/agent Blue"],
])(
  "after a run that ends as `%s`, the first command that is advised clears the need",
  ([ending, expected, command]) => {
    const simulation = finished(ending);
    const { needs } = view([simulation.issue]);
    expect(needs).toMatchObject([{ on: 12, title: "Export CSV", ...expected }]);
    expect(commands(needs[0])[0].replace("<text>", "Blue")).toBe(command);
    const [name, ...words] = command.slice(1).split(" ");
    simulation.postNotices();
    say(simulation, name, words.join(" "));
    expect(view([simulation.issue]).needs).toEqual([]);
  },
);

test("a command names its thread where it could mean another, and has the form that the config allows", () => {
  const simulation = finished("failed");
  say(simulation, "fork", "");
  simulation.issue.config["bare-commands"] = false;
  expect(view([simulation.issue]).needs.map(commands)).toEqual([["/coppice retry 12-a"]]);
});

test("a plan waits for approval, and a budget of another repository is not named", () => {
  const planner = withPull(1, (thread) =>
    Object.assign(thread, {
      kind: "planner",
      pull: undefined,
      proposal: { tasks: [{ id: "api" }, { id: "ui" }] },
    }),
  );
  const limit = { scope: "issue", unit: "dollars", amount: 5, of: "acme/secret#4" };
  const delegated = withPull(
    2,
    (thread) => (thread.hold = { state: "needs-you", reason: "acme/secret#4", limit }),
  );
  const { needs } = view([planner, delegated]);
  expect(needs).toMatchObject([
    { on: 2, kind: "budget" },
    {
      on: 101,
      why: "A plan of 2 tasks waits for approval: api and ui.",
      actions: [{ command: "/plan go" }, {}],
    },
  ]);
  expect(JSON.stringify(needs)).not.toContain("secret");
});

test("a PR that has left the queue needs a person until it joins again or gets new commits, unless a person stopped it", () => {
  let document = proved([1]);
  const tell = (event) =>
    (document = decideRepository(document, { ...event, base: "main", installation: 1 }, 5).document);
  const join = (at) => {
    const request = {
      id: `${at}`,
      by: "maintainer",
      replyTo: { number: 1 },
      issue: 101,
      pulls: [1],
      said: [],
    };
    tell({ type: "landing-asked", tip: "c", request, entries: [entry(1, { joinedAt: at })], asked: { at } });
  };
  join(1);
  const state = { is: "left", why: "#1 fails the checks on `main`:\n\n```\nnot ok\n```" };
  tell({ type: "queue-changed", change: { kind: "entries", changes: [{ number: 1, joinedAt: 1, state }] } });
  expect(document.queues).toEqual([]);
  expect(view([withPull(1)], document)).toMatchObject({
    ready: [],
    needs: [{ kind: "landing", why: "It has left the landing queue. #1 fails the checks on main: not ok" }],
  });
  const pushed = withPull(1, (thread) => (thread.pull.head = thread.checks.verdict.commit = "new"));
  expect(view([pushed], document).needs).toEqual([]);

  join(2);
  expect(view([withPull(1)], document)).toMatchObject({ ready: [{ status: "queued" }], needs: [] });
  tell({
    type: "landing-stop-asked",
    asked: { at: 3 },
    stop: { id: "3", by: "maintainer", issue: 101, replyTo: { number: 1 } },
  });
  expect(view([withPull(1)], document)).toMatchObject({ ready: [{ status: "batch" }], needs: [] });
});

test("a merge belongs to one period, and a period with no merge, cost or open question is empty", () => {
  const issues = [10, 20, 21].map((since, index) =>
    withPull(index + 1, (thread) => (thread.hold = { state: "settled", why: "merged", since })),
  );
  const period = (since, until, cost) => view([...issues, running().issue], EMPTY, { since, until, cost });
  expect([period(10, 20), period(20, 30)].map(({ landed }) => numbers(landed))).toEqual([[2], [3]]);
  expect([{}, { input: 1 }].map((cost) => isEmpty(period(30, 40, usageSchema.parse(cost))))).toEqual([
    true,
    false,
  ]);
});
