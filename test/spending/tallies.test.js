import { afterAll, describe, expect, test } from "vitest";
import { NO_EVIDENCE } from "../../src/checks/verdict.ts";
import { EFFECTS } from "../../src/effects.ts";
import { upgradeFromFormat1 } from "../../src/engine/upgrade.ts";
import { DAY_MS, usageSchema } from "../../src/threads/model/usage.ts";
import { listTallies, sumTallies } from "../../src/threads/views/tallies.ts";
import { ownRedis } from "../engine/redis.js";
import { openEngine } from "../storage/redis.js";
import { running } from "../threads/running.js";

const NOW = Date.now();
const SAMPLE = running().issue;
const [THREAD] = SAMPLE.threads;

const cost = (dollars) => usageSchema.parse({ input: 1000, dollars });
const run = (harness, dollars, more) => ({
  ...THREAD.runs[0],
  agent: { harness },
  startedAt: NOW,
  endedAt: NOW,
  outcome: "done",
  usage: dollars === undefined ? undefined : cost(dollars),
  ...more,
});
const pull = (state, head = "head") => ({ number: 13, state, head, isDraftByCoppice: false, at: 0 });
const step = { command: "npm test", result: "passed", ending: "", seconds: 1, log: "" };
const PROOF = { ...NO_EVIDENCE, total: 1, proving: [{ name: "it", file: "a.test.js" }] };
const checks = (evidence) => ({ verdict: { commit: "head", tree: "t", base: "b", steps: [step], evidence } });
const issueWith = (threads, more) => ({
  ...SAMPLE,
  threads: threads.map((one, index) => ({ ...THREAD, id: `12-${"abcdef"[index]}`, ...one })),
  ...more,
});
const tally = (...given) => sumTallies(listTallies(issueWith(...given)));
const listCosts = (rows) => rows.map(({ harness, counts, usage }) => [harness, counts.pulls, usage?.dollars]);

describe("an issue's tallies", () => {
  test("reviews, /ask and /learn are part of what a PR cost", () => {
    const questions = { queue: [], usage: cost(2) };
    const thread = { runs: [run("first", 1)], pull: pull("merged"), questions, sideUsage: cost(4) };
    expect(listCosts(tally([thread], { sideUsage: cost(8) }))).toEqual([["first", 1, 15]]);
  });

  test("a harness that failed keeps its cost, and the one that finished gets the PR", () => {
    const runs = [
      run("first", 3, { outcome: "failed" }),
      run("second", 1),
      run("third", 2, { outcome: "failed" }),
    ];
    expect(listCosts(tally([{ runs, pull: pull("merged") }]))).toEqual([
      ["second", 1, 1],
      ["first", 0, 3],
      ["third", 0, 2],
    ]);
  });

  test("a child's cost goes to its parent, and the tasks share their planner's", () => {
    const delegation = { by: ["12-b", "12-d"].map((thread) => ({ repo: SAMPLE.key.repo, thread })) };
    const rows = tally([
      { kind: "planner", runs: [run("third", 4)] },
      { runs: [run("first", 1)], pull: pull("merged") },
      { runs: [run("second", 1)], pull: pull("open") },
      { kind: "child", delegation: { by: delegation.by.slice(0, 1) }, runs: [run("third", 10)] },
      { kind: "child", delegation, runs: [run("third", 20)] },
    ]);
    expect(listCosts(rows)).toEqual([
      ["first", 1, 33],
      ["second", 1, 3],
    ]);
  });

  test("the model that ran counts, also for a run that sent no request", () => {
    const named = { agent: { harness: "first", model: "alias" } };
    const rows = tally([
      { runs: [run("first", 1, { ...named, model: "large-2" }), run("first", undefined, named)] },
      { runs: [run("first", undefined, named)] },
      { runs: [run("first", undefined)] },
      { runs: [run("first", undefined, { endedAt: undefined })] },
    ]);
    expect(rows.map(({ model, counts, usage }) => [model, counts.threads, usage?.dollars])).toEqual([
      ["alias", 1, undefined],
      ["large-2", 1, 1],
      [undefined, 1, undefined],
    ]);
  });

  test.each([
    ["a test shows its head", { checks: checks(PROOF) }, 1, 0],
    ["no test shows it", { checks: checks(NO_EVIDENCE) }, 0, 0],
    ["it drops a test", { checks: checks({ ...PROOF, dropped: PROOF.proving }) }, 0, 0],
    ["no tests were compared", { checks: checks(undefined) }, 0, 1],
    ["a person pushed, and merged at once", { checks: checks(PROOF), pull: pull("merged", "later") }, 0, 1],
    [
      "the landing queue merged the base in",
      {
        checks: checks(PROOF),
        pull: pull("merged", "later"),
        stack: { cleanMerges: { from: ["head"], to: "later" } },
      },
      1,
      0,
    ],
  ])("whether a PR is proved, if %s", (_, thread, proved, unweighed) => {
    const [{ counts }] = tally([{ runs: [run("first", 1)], pull: pull("merged"), ...thread }]);
    expect(counts).toMatchObject({ pulls: 1, proved, unweighed });
  });
});

describe("the stored totals", async () => {
  const { server, redis } = await ownRedis(afterAll);
  const store = (engine, document) => engine.store.apply(document.key, () => ({ document, effects: [] }), {});
  const read = async (engine, repo, times = [NOW]) => sumTallies(await engine.tallies.read([repo], times));

  test("count a PR once however it changes, on its thread's first day, and outlast its document", async () => {
    const engine = await openEngine(server);
    const key = { repo: 1, number: 12 };
    const runs = [run("a:b@c", 0.1, { model: 'x:y/"z"', startedAt: NOW - DAY_MS }), run("a:b@c", 0.2)];
    for (const state of ["open", "closed", "open", "merged", "merged"])
      await store(engine, issueWith([{ runs, pull: pull(state), fixes: { rounds: 2 } }], { key }));
    await engine.store.remove(key, () => []);

    expect(await engine.store.read(key)).toBeUndefined();
    expect(await read(engine, 1)).toEqual([]);
    expect(await read(engine, 1, [NOW - DAY_MS])).toEqual([
      {
        harness: "a:b@c",
        model: 'x:y/"z"',
        counts: { threads: 1, pulls: 1, merged: 1, closed: 0, proved: 0, unweighed: 1, fixRounds: 2 },
        usage: usageSchema.parse({ input: 2000, dollars: 0.3 }),
      },
    ]);
    const [stored] = await redis.keys("coppice:tallies:1:*");
    expect(await redis.ttl(stored)).toBeGreaterThan(390 * 24 * 3600);
  });

  test("tell what is free from what has no price and what is not metered", async () => {
    const engine = await openEngine(server);
    const usage = usageSchema.parse({ input: 5, subscription: 5 });
    const threads = [run("a", 0), run("b", 0, { usage }), run("c")].map((one) => ({ runs: [one] }));
    await store(engine, issueWith(threads, { key: { repo: 2, number: 12 } }));
    expect((await read(engine, 2)).map((row) => row.usage)).toEqual([cost(0), usage, undefined]);
  });

  test("give no price to a subscription's tokens, however their shares are rounded", async () => {
    const engine = await openEngine(server);
    const usage = usageSchema.parse({ input: 1, output: 1, subscription: 2 });
    const threads = [{ kind: "planner", runs: [run("a", 0, { usage })] }, { runs: [run("a")] }];
    await store(engine, issueWith([...threads, { runs: [run("b")] }], { key: { repo: 4, number: 12 } }));
    expect((await read(engine, 4)).map((row) => row.usage.dollars)).toEqual([undefined, undefined]);
  });

  test("include the issues that were stored before the upgrade, once", async () => {
    const document = issueWith([{ runs: [run("first", 2)], pull: pull("merged") }], {
      key: { repo: 3, number: 12 },
    });
    await redis.hset("coppice:issue:3/12", { json: JSON.stringify(document), revision: 1 });
    await redis.hset("coppice:issue:3/13", { json: "damaged", revision: 1 });
    await upgradeFromFormat1(redis, EFFECTS);
    await upgradeFromFormat1(redis, EFFECTS);
    const engine = await openEngine(server);
    expect(listCosts(await read(engine, 3))).toEqual([["first", 1, 2]]);
    await store(engine, { ...document, sideUsage: cost(1) });
    expect(listCosts(await read(engine, 3))).toEqual([["first", 1, 3]]);
  });
});
