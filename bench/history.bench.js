import { pino } from "pino";
import { expect, test } from "vitest";
import { decide } from "../src/commands/shared/decide.ts";
import { EFFECTS } from "../src/effects.ts";
import { Engine } from "../src/engine/engine.ts";
import { usageSchema } from "../src/threads/model/usage.ts";
import { median, report, round, time, timed } from "./figures.js";
import { benchTestbed } from "./load.js";

const SIZES = [
  { settled: 100, open: 10 },
  { settled: 10_000, open: 1000 },
];
const TIMES = { command: 30, page: 200, refresh: 9 };
const USAGE = usageSchema.parse({ input: 1000, output: 100, dollars: 0.5 });
const HOLDS = [
  undefined,
  { state: "needs-you", since: 0, reason: "The agent made no change, so nothing was pushed." },
  { state: "snoozed", since: 0, until: 2 ** 42 },
];

/** Stores copies of a thread that went to review, through the store's own write, with spending and a search for each. */
async function fill(testbed, key, { settled, open }) {
  const engine = await Engine.open({
    url: `unix://${testbed.redisSocket}`,
    decide,
    effects: EFFECTS,
    redact: String,
    quota: {},
    log: pino({ level: "silent" }),
  });
  const json = JSON.stringify(await engine.store.read(key));
  async function copy(index) {
    const number = 1000 + 2 * index;
    const document = {
      ...JSON.parse(json.replaceAll(`"${key.number}-a"`, `"${number}-a"`)),
      key: { ...key, number },
    };
    const [thread] = document.threads;
    thread.pull.number = number + 1;
    thread.pushed = String(number).padStart(40, "0");
    thread.hold = index < open ? HOLDS[index % HOLDS.length] : { state: "settled", since: 0, why: "merged" };
    await engine.store.apply(document.key, () => ({ document, effects: [] }), {});
    await engine.ledger.add({ key: document.key, run: `${number}-a/1`, harness: "first" }, USAGE);
    const members = [
      { number: number + 1, title: "A change", head: thread.pushed, kind: "passes", text: "" },
    ];
    const base = { branch: "main", commit: thread.pushed };
    const found = { conflicts: [], overlaps: [], failing: [], runs: [] };
    await engine.reports.add({ id: String(number), repo: key.repo, at: Date.now(), base, members, ...found });
  }
  for (let from = 0; from < settled + open; from += 110)
    await Promise.all(Array.from({ length: 110 }, (_, index) => copy(from + index)));
  await listAsOpen(engine, JSON.parse(json), open);
  const { total } = await engine.dashboard.section([key.repo], "settled", { count: 0 });
  await engine.close();
  return total;
}

/** Puts the open copies' PRs in one batch. The readings are dated ahead, so that no job replaces them with GitHub's. */
async function listAsOpen(engine, { key, config, threads: [{ pull }] }, count) {
  const at = Date.now() + 3600_000;
  const shared = {
    title: "A change",
    head: pull.head,
    base: "main",
    baseCommit: pull.head,
    draft: false,
    labels: [],
    updatedAt: at,
  };
  const pulls = Array.from({ length: count }, (_, index) => ({
    ...shared,
    number: 1001 + 2 * index,
    branch: `change-${index}`,
  }));
  await engine.batchInputs.savePulls(key.repo, at, pulls);
  await engine.batchInputs.saveConfig(key.repo, at, {
    config: { ...config, together: { ...config.together, enabled: true } },
  });
}

async function open(size) {
  const testbed = await benchTestbed();
  const { url } = await testbed.start();
  const repo = await testbed.repository();
  const { issue } = await repo.openAgentPull();
  await testbed.idle();
  const settled = await fill(testbed, { repo: repo.id, number: issue.number }, size);
  const link = testbed.run(["dashboard"]);
  await link.ended;
  const [cookie] = (await fetch(link.lines[0], { method: "POST", redirect: "manual" })).headers
    .getSetCookie()[0]
    .split(";");

  let replied;
  testbed.github.intercept(async ({ method, path, actor }, next) => {
    const reply = await next();
    if (actor === "coppice[bot]" && method === "POST" && path.endsWith("/comments")) replied?.();
    return reply;
  });
  const page = (path, shown) => ({
    times: TIMES.page,
    act: async () => expect(await (await fetch(url + path, { headers: { cookie } })).text()).toContain(shown),
  });
  const acts = {
    command: {
      times: TIMES.command,
      act: () => Promise.all([new Promise((resolve) => (replied = resolve)), issue.comment("/queue")]),
      after: () => testbed.idle(),
    },
    inbox: page("/", "Settled"),
    thread: page(`/threads/${repo.id}/1-a`, "in review"),
    batches: page("/batches", `of ${size.open} ready to land`),
    cost: page("/cost", "By harness</h2>"),
    schedules: page("/schedules", "Schedules</h1>"),
    search: { ...page("/?q=1000-a", '/1000-a"'), times: TIMES.command },
  };
  async function refresh(versions) {
    const headers = { cookie, "coppice-refresh": "page", "coppice-versions": versions };
    return (await fetch(url, { headers })).text();
  }
  return { settled, acts, refresh };
}

/** What the script asks for after the first response: all that wait, and then only what has changed. */
async function timeRefreshes({ refresh }) {
  const [whole, unchanged] = [[], []];
  for (let count = 0; count < TIMES.refresh; count++) {
    let page = "";
    whole.push(await timed(async () => (page = await refresh(""))));
    expect(page.match(/class="thread-buttons"/g).length).toBeGreaterThanOrEqual((2 * SIZES[1].open) / 3);
    const versions = [...page.matchAll(/data-version="([^"]+)"/g)].map(([, version]) => version).join(" ");
    unchanged.push(await timed(() => refresh(versions)));
  }
  const ratio = median(unchanged) / median(whole);
  report("history, a refresh of the whole inbox with no change", {
    ours: time(median(unchanged)),
    baseline: time(median(whole)),
    ratio: `${round(ratio)} times`,
    target: "at most 0.25 times",
    met: ratio <= 0.25,
  });
}

test("history", async () => {
  const opened = [await open(SIZES[0]), await open(SIZES[1])];
  expect(opened.map(({ settled }) => settled)).toEqual(SIZES.map(({ settled }) => settled));
  const testbeds = opened.map(({ acts }) => acts);
  for (const [name, { times }] of Object.entries(testbeds[0])) {
    const took = [[], []];
    for (let count = 0; count < times; count++) {
      for (const [index, testbed] of testbeds.entries()) {
        took[index].push(await timed(testbed[name].act));
        await testbed[name].after?.();
      }
    }
    const [small, large] = took.map(median);
    report(`history, ${name}`, {
      ours: time(large),
      baseline: time(small),
      ratio: `${round(large / small)} times`,
      target: "at most 1.5 times",
      met: large / small <= 1.5,
    });
  }
  await timeRefreshes(opened[1]);
});
