import { expect, test } from "vitest";
import { NO_EVIDENCE } from "../../src/checks/verdict.ts";
import { repositorySchema } from "../../src/config/schema/repository.ts";
import { explainExclusion, groupIntoBatches } from "../../src/threads/repository/batch.ts";
import { decideRepository } from "../../src/threads/repository/decide.ts";
import { decideStop } from "../../src/threads/repository/queue/presses.ts";
import { viewBatches } from "../../src/threads/views/batches/view.ts";
import { config } from "./inputs.js";
import { running } from "./running.js";

/** A person's PR that has passed with its batch. */
function pull(number, { kind = "passes", text = "", ...rest } = {}) {
  const head = `head-${number}`;
  const batchStatus = { head, kind, text };
  const issue = {
    key: { number },
    config,
    threads: [],
    addedToBatch: [{ pull: number, at: 1 }],
    batchStatus,
  };
  return {
    number,
    title: "",
    head,
    branch: `b${number}`,
    base: "main",
    draft: false,
    labels: [],
    issue,
    ...rest,
  };
}

/** What is stored after a search of these PRs. */
function searched(pulls, base = "main") {
  const checks = pulls.map(({ number, issue }) => ({ number, ...issue.batchStatus }));
  const passed = checks.flatMap(({ number, head, kind }) => (kind === "passes" ? { number, head } : []));
  const proof = { base, commit: "tip", pulls: passed, verifyMethod: "" };
  const { document } = decideRepository(
    undefined,
    { type: "batch-searched", proof, isCurrent: true, checks },
    1,
  );
  const report = { id: "r", at: 1, base: { branch: base }, members: checks, overlaps: [], runs: [] };
  return { document, pulls, config, problems: [], reports: [report] };
}

function summarize(facts) {
  const { bases, searches } = viewBatches(facts);
  const [{ verdict, rows, ready }] = bases;
  return {
    verdict: `${verdict.text} (${verdict.tone})`,
    rows: rows.map(({ number, label }) => `${number} ${label.text}`),
    ready: ready.map(({ number }) => number),
    isCurrent: searches[0].isCurrent,
  };
}

const entry = (number, state, rest) => ({
  number,
  head: `head-${number}`,
  joinedAt: 1,
  lookedAt: 1,
  needs: [],
  despite: [],
  state,
  ...rest,
});

test("a pass counts only for the heads, the base and the config that it was made with", () => {
  const facts = searched([pull(1), pull(2)]);
  expect(summarize(facts)).toMatchObject({ verdict: "2 of 2 ready to land (good)", isCurrent: true });

  expect(summarize({ ...facts, pulls: [pull(1), pull(2, { head: "pushed" })] })).toEqual({
    verdict: "1 of 2 ready to land (busy)",
    rows: ["1 passes together", "2 being tested"],
    ready: [1],
    isCurrent: false,
  });
  const none = { ready: [], isCurrent: false };
  expect(summarize({ ...facts, problems: ["A typo"] })).toMatchObject({
    verdict: "Not verified (warn)",
    ...none,
  });
  const off = repositorySchema.parse({ together: { enabled: false } });
  expect(summarize({ ...facts, config: off })).toMatchObject({
    verdict: "Not tested together (calm)",
    ...none,
  });
  facts.document.proofs[0].outdatedAt = 2;
  expect(summarize(facts)).toMatchObject({ verdict: "Being tested (busy)", ...none });
});

test("a PR whose CI has failed, or is not over, is not ready, as in the inbox", () => {
  const simulation = running();
  for (const key of ["run/12-a", "verify/12-a", "publish/12-a"]) simulation.perform(key, "done");
  const issue = structuredClone(simulation.issue);
  const [thread] = issue.threads;
  const { number, head } = thread.pull;
  issue.batchStatus = thread.batchStatus = { head, kind: "passes", text: "" };
  const facts = searched([pull(number, { head, issue, thread })]);
  const labels = ["passed", "running", "failed"].map((state) => {
    thread.checks.ci = { commit: head, checks: [{ name: "lint", state }] };
    const [{ rows, ready }] = viewBatches(facts).bases;
    return [rows[0].label.text, ready.length];
  });
  expect(labels).toEqual([
    ["passes together", 1],
    ["not ready", 0],
    ["fails", 0],
  ]);
});

test("a halt is told once, and no longer once a search has begun", () => {
  const facts = searched([pull(1, { kind: "unverified", text: "No worker has the tags." })]);
  Object.assign(facts.document, { halted: true, proofs: [] });
  expect(viewBatches(facts).bases).toMatchObject([
    { notice: "No worker has the tags.", rows: [{ why: undefined }] },
  ]);
  facts.document.searches = [{ base: "main", running: { id: "next" } }];
  expect(viewBatches(facts).bases).toMatchObject([
    { notice: undefined, rows: [{ label: { text: "being tested" }, why: undefined }] },
  ]);
});

test("each base has its own PRs, and one that passes is ready only if what it is built on is", () => {
  const facts = searched([pull(1), pull(2, { base: "b1" }), pull(3)]);
  facts.pulls = [
    pull(1, { head: "pushed" }),
    ...facts.pulls.slice(1),
    pull(4, { base: "2.x", issue: undefined }),
  ];
  const [old, main] = viewBatches(facts).bases;
  expect(old).toMatchObject({ base: "2.x", verdict: { text: "The batch is empty" }, ready: [] });
  expect(main.ready).toEqual([{ number: 3, head: "head-3" }]);
  expect(main.rows.at(-1)).toMatchObject({ on: 1, why: "It is built on #1, which is not ready." });
});

test("a batch leaves out a copied PR, a second alternative, and all above a PR that weakens the checks", () => {
  const byAgent = (number, id, { checks = {}, ...rest } = {}) =>
    pull(number, {
      issue: { key: { number: parseInt(id) } },
      thread: { id, family: String(parseInt(id)), checks },
      ...rest,
    });
  const evidence = { ...NO_EVIDENCE, checksChanged: ["Makefile"] };
  const pulls = [
    pull(1),
    byAgent(2, "1-a"),
    byAgent(3, "20-b"),
    byAgent(4, "20-a"),
    byAgent(5, "21-a", { checks: { verdict: { commit: "head-5", steps: [], evidence } } }),
    pull(6, { base: "b5" }),
    byAgent(7, "22-a", { base: "b6" }),
    pull(8, { base: "b4" }),
  ];
  const batches = groupIntoBatches(pulls, config);
  expect([...batches.keys()]).toEqual(["main"]);
  expect(batches.get("main").map(({ number }) => number)).toEqual([2, 4, 8]);
  expect(pulls.filter((one) => !explainExclusion(one, pulls, config))).toEqual(batches.get("main"));
});

test("PRs of one stack do not count as overlapping", () => {
  const facts = searched([pull(1), pull(2, { base: "b1" }), pull(3), pull(4)]);
  facts.reports[0].overlaps = [{ between: ["1", "2"] }, { between: ["3", "4"] }, { between: ["base", "1"] }];
  expect(viewBatches(facts).bases[0].overlapping).toEqual([3, 4]);
});

test("a queue says how far it is and what it waits for, and Stop tells those who approved", () => {
  const facts = searched([1, 2, 3, 4].map((number) => pull(number)).concat(pull(5, { base: "b2" })));
  const press = { press: "p", login: "maintainer", base: "main", installation: 1 };
  expect(decideStop(facts.document, press, 2)).toEqual({
    outcome: { result: "refused", text: "Nothing is in the landing queue of `main`." },
  });

  const waits = [{ on: "people", text: "an approving review of #3" }];
  const entries = [
    entry(1, { is: "merged" }),
    entry(2, { is: "ready" }),
    entry(3, { is: "waiting", waits, since: 1 }),
    entry(4, { is: "left", why: "#4 was closed." }),
  ];
  const requests = [
    { id: "a", by: "ann", issue: 2, replyTo: { number: 2 }, pulls: [2], isApproval: true, said: [] },
  ];
  const round = { id: "1", firstTip: "tip", pulls: [{ number: 2, head: "head-2" }] };
  facts.document.queues = [{ base: "main", tip: "tip", requests, entries, round }];
  const [{ queue, rows, ready }] = viewBatches(facts).bases;
  expect(queue).toMatchObject({
    merged: 1,
    total: 3,
    status: "Testing #2 on top of `main`. It waits for an approving review of #3.",
    canStop: true,
  });
  expect(queue.rows.map(({ label }) => label.text)).toEqual(["merged", "being tested", "waiting", "left"]);
  expect([rows, ready]).toMatchObject([[{ why: "It is built on #2, which is in the landing queue." }], []]);

  const { effects, auditEntry } = decideStop(facts.document, press, 2).decision;
  expect(effects.filter(({ effect }) => effect.type === "notice")).toMatchObject([
    {
      on: 2,
      effect: { replyTo: { number: 2, press: "p" }, body: expect.stringContaining("approved #2 and #3") },
    },
  ]);
  expect(auditEntry).toMatchObject({ by: "maintainer", via: "dashboard", what: "/land stop" });
});

test("a Land all that has not joined the queue yet can be stopped", () => {
  const facts = searched([pull(1)]);
  facts.document.pinned = [{ id: "1-1", base: "main", at: 1, heads: [] }];
  expect(viewBatches(facts).bases[0].queue).toMatchObject({ total: 0, canStop: true });
  const { document } = decideStop(facts.document, { press: "p", base: "main", installation: 1 }, 2).decision;
  expect(viewBatches({ ...facts, document }).bases[0].queue).toBeUndefined();
});
