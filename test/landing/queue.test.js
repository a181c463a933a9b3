import fc from "fast-check";
import { expect, test } from "vitest";
import { decideRepository } from "../../src/threads/repository/decide.ts";
import { World } from "./simulation.js";

const [MINUTE, DAY] = [60_000, 24 * 3600_000];
const landed = (world) => world.tip.match(/(?<=#)\d+/g)?.map(Number) ?? [];
const withoutUpdates = (head) => head.replaceAll("+", "");
const said = (world) => world.notices.map(({ body }) => body);

const traits = fc.record({
  isThread: fc.constantFrom(true, true, true, false),
  changelog: fc.constantFrom(true, true, false),
  ci: fc.constantFrom("passed", "passed", "passed", "passed", "running", "failed"),
  failsWith: fc.option(fc.integer({ min: 1, max: 8 }), { nil: undefined, freq: 2 }),
  differs: fc.nat(9).map((one) => one === 5),
  lag: fc.constantFrom(0, 5000),
  refusals: fc.constantFrom(0, 0, 0, 1, 4),
  isStacked: fc.constantFrom(false, false, true),
});
const act = fc.record({
  what: fc.constantFrom(
    "land",
    "land",
    "all",
    "approve",
    "approve",
    "push",
    "close",
    "ci",
    "base",
    "stop",
    "crash",
  ),
  which: fc.nat(7),
  isHeard: fc.boolean(),
  /** How many of the job's steps pass before it. */
  after: fc.nat(6),
});

function listStack(world, pull) {
  const parent = pull.parent && world.pull(pull.parent);
  return [...(parent && parent.state !== "merged" ? listStack(world, parent) : []), pull];
}

/** Returns the id of a command's request. */
function perform(world, pulls, { what, which, isHeard }) {
  const pull = pulls[which % pulls.length];
  const open = pulls.filter((one) => listStack(world, one).every(({ state }) => state === "open"));
  const ask = (asked, options) => {
    for (const one of asked) one.asked = [...(one.asked ?? []), one.head];
    return world.ask(asked, options);
  };
  if (what === "base") world.pushToBase();
  if (what === "stop") world.stop();
  if (!open.includes(pull)) return undefined;
  if (what === "land") return ask(listStack(world, pull));
  if (what === "all") return ask(open, { asOne: which < 2 && open.length > 1 });
  if (what === "approve") ask([pull], { isApproval: true });
  if (what === "push") pull.head = `${pull.number}.${world.now}`;
  if (what === "close") pull.state = "closed";
  if (what === "ci") pull.ci = "passed";
  if (isHeard) world.notify(pull);
  return undefined;
}

test("whatever happens meanwhile, a queue merges only what was asked for and has passed, answers, and ends", () => {
  const pulls = fc.array(traits, { minLength: 3, maxLength: 8 });
  const seen = { merges: 0, integrations: 0, updates: 0 };
  const property = fc.property(
    pulls,
    fc.array(act, { minLength: 5, maxLength: 25 }),
    fc.boolean(),
    (all, acts, voidsApprovals) => {
      const world = new World({ voidsApprovals });
      const opened = all.map(({ isStacked, ...one }, index) =>
        world.open(isStacked && index > 0 ? { ...one, parent: index, isThread: false } : one),
      );
      const requests = [];
      let pause = 0;
      const next = () => {
        const one = acts.shift();
        pause = one?.after ?? Infinity;
        if (one) requests.push(perform(world, opened, one));
        return one?.what === "crash";
      };
      world.meanwhile = () => pause-- <= 0 && next();
      while (acts.length > 0) {
        next();
        world.run(MINUTE);
      }
      for (const pull of opened) if (pull.ci === "running") pull.ci = "passed";
      world.run(30 * MINUTE);
      world.now += 8 * DAY;
      world.run(MINUTE);

      expect(world.queue).toBeUndefined();
      expect(new Set(landed(world)).size).toBe(landed(world).length);
      const order = landed(world);
      const isSound = ({ pull, onto, expected, settled }) =>
        settled.length === 0 &&
        // A push can always come between the last look at the base and the merge.
        (onto !== expected || world.passed.some((tree) => `${tree} `.startsWith(`${pull.mergeCommit} `))) &&
        (pull.members ?? pull.asked.map(withoutUpdates).includes(withoutUpdates(pull.head))) &&
        (!pull.parent || order.slice(0, order.indexOf(pull.number)).includes(pull.parent));
      expect(world.merges.filter((merge) => !isSound(merge))).toEqual([]);
      expect(world.pulls.filter(({ wasVoided }) => wasVoided)).toEqual([]);
      expect(world.pulls.filter(({ members, state }) => members && state === "open")).toEqual([]);
      const blamed = said(world).flatMap((text) => /Merging #(\d+) now would not/.exec(text)?.[1] ?? []);
      expect(blamed.filter((number) => !world.pull(number).differs)).toEqual([]);
      const ids = world.notices.map(({ id }) => id);
      expect(new Set(ids).size).toBe(ids.length);
      for (const id of requests.filter(Boolean)) {
        const own = world.notices.filter((notice) => notice.id.startsWith(`${id}-`));
        expect(own.length).toBeGreaterThan(0);
        expect(own.length).toBeLessThanOrEqual(13);
      }
      seen.merges += world.merges.length;
      seen.integrations += world.merges.filter(({ pull }) => pull.members).length;
      seen.updates += world.merges.filter(({ pull }) => pull.head.endsWith("+")).length;
    },
  );
  fc.assert(property, { seed: 20, numRuns: 150 });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(3);
});

test("50 approved PRs on one changelog all land, in silence, while people push and workers crash", () => {
  const world = new World();
  let count = 0;
  world.meanwhile = () => {
    if (++count % 97 === 0) world.pushToBase();
    return count % 41 === 0;
  };
  for (const pull of Array.from({ length: 50 }, () => world.open({ changelog: true })))
    world.ask([pull], { isApproval: true });
  world.run(DAY);
  expect(landed(world).toSorted((one, other) => one - other)).toEqual(
    world.pulls.map(({ number }) => number),
  );
  expect([world.queue, said(world)]).toEqual([undefined, []]);
});

test("the steps for a set grow with its size, and no faster", () => {
  const count = (size) => {
    const world = new World();
    world.ask(Array.from({ length: size }, () => world.open()));
    world.run(MINUTE);
    expect(landed(world)).toHaveLength(size);
    return world.steps;
  };
  expect(count(40)).toBeLessThanOrEqual(4 * count(10));
});

test("a second /land is told its place, and goes first while the first must wait", () => {
  const world = new World();
  const [slow, quick] = [world.open({ ci: "running" }), world.open()];
  world.ask([slow]);
  world.ask([quick]);
  world.run(1000);
  expect(landed(world)).toEqual([2]);
  slow.ci = "passed";
  world.notify(slow);
  world.run(1000);
  expect(said(world)).toEqual([
    expect.stringContaining("Landing #1 on `main`. This is first in the queue."),
    expect.stringContaining("Landing #2 on `main`. This is number 2 in the queue, after #1."),
    expect.stringContaining("waits for `ci` to end on #1"),
    expect.stringContaining("Landed #2."),
    expect.stringContaining("Landed #1."),
  ]);
  expect(world.passed).toEqual(["start #2", "start #2 #1"]);
});

test("a PR that fails with another steps aside, and the rest is verified without it", () => {
  const world = new World();
  world.ask([world.open(), world.open({ failsWith: 1 }), world.open()]);
  world.run(1000);
  expect(world.passed).toEqual(["start #1 #3"]);
  expect(said(world).slice(1)).toEqual([
    expect.stringMatching(/goes on without.*#2 fails the checks[^]*It fails\./),
    expect.stringMatching(/Landed #1 and #3\..*passes its checks\.\s+Not merged: #2\.$/),
  ]);
});

test("a push to the base between two merges has the rest verified again", () => {
  const world = new World();
  world.ask([world.open(), world.open()]);
  world.meanwhile = () => {
    if (world.tip === "start #1") world.tip += " push";
  };
  world.run(1000);
  expect(world.passed).toEqual(["start #1 #2", "start #1 push #2"]);
  expect(said(world).at(-1)).toContain("Landed #1 and #2. `main` is at start #1 push #2, and passes");
});

test("while the base fails by itself the PRs wait, and nobody is blamed", () => {
  const world = new World();
  const broken = world.open({ failsWith: 1 });
  world.land(broken);
  world.ask([world.open()]);
  world.run(5 * MINUTE);
  expect(said(world).slice(1)).toEqual([expect.stringContaining("waits for `main` to be fixed")]);
  broken.failsWith = undefined;
  world.pushToBase();
  world.run(1000);
  expect(landed(world)).toEqual([1, 2]);
});

test.for([
  ["a person's branch", {}, { isThread: false }],
  ["an approval that a push would void", { voidsApprovals: true }, {}],
])("a settled conflict on %s lands through one integration PR", ([, rules, more]) => {
  const world = new World(rules);
  const pulls = [1, 2, 3].map(() => world.open({ changelog: true, ...more }));
  for (const pull of pulls) world.ask([pull], { isApproval: true });
  world.run(MINUTE);
  expect(world.merges.map(({ pull }) => pull.members)).toEqual([[1, 2, 3]]);
  expect(pulls.map(({ head }) => head)).toEqual(["1.0", "2.0", "3.0"]);
});

test("an approved PR waits for the one below it, and says so only after a while", () => {
  const world = new World();
  const [parent, child] = [world.open(), world.open({ parent: 1, isThread: false })];
  world.ask([child], { isApproval: true });
  world.run(5 * MINUTE);
  expect(said(world)).toEqual([]);
  world.run(10 * MINUTE);
  expect(said(world)).toEqual([expect.stringContaining("#1 to land, since #2 is stacked on it")]);
  world.ask([parent], { isApproval: true });
  world.run(1000);
  expect(landed(world)).toEqual([1, 2]);
});

test("a stop empties the queue with one reply for all approvals, and refuses what was asked before it", () => {
  const world = new World();
  for (const pull of [world.open(), world.open()]) world.ask([pull], { isApproval: true });
  const { now } = world;
  world.stop();
  const request = { id: "late", by: "maintainer", replyTo: { number: 1 }, issue: 1, pulls: [1], said: [] };
  world.dispatch({
    type: "landing-asked",
    base: "main",
    tip: "start",
    request,
    entries: [],
    asked: { at: now },
  });
  world.run(MINUTE);
  expect([landed(world), world.queue]).toEqual([[], undefined]);
  expect(said(world)).toEqual([
    expect.stringContaining("Took the approved #1 and #2 out of the landing queue"),
    expect.stringContaining("stopped before it began"),
  ]);
});

test.for([
  ["before it, but written later", { at: 5, writtenAt: 2000 }, "main", false],
  ["before it", { at: 5, writtenAt: 1000 }, "main", true],
  ["for another base", { at: 20 }, "release", true],
])("a stop that comes %s decides whether a command joins the queue", ([, asked, base, joins]) => {
  const { document } = decideRepository(undefined, { type: "landing-stop-asked", base, asked }, 30);
  const request = { id: "1-1", issue: 1, replyTo: { number: 1 }, pulls: [1], said: [] };
  const entries = [{ number: 1, needs: [], state: { is: "ready" }, command: "/land" }];
  const join = { type: "landing-asked", base: "main", request, entries, asked: { at: 10, writtenAt: 1000 } };
  const decided = decideRepository(document, join, 40);
  expect(decided.effects.some(({ effect }) => effect.type === "land")).toBe(joins);
  expect(decided.effects[0].effect.body).toContain(joins ? "Landing #1" : "stopped before it began");
});

test("of two alternatives that are both approved, only the first lands", () => {
  const world = new World();
  const pulls = [world.open(), world.open()];
  for (const pull of pulls) {
    pull.thread.pull = { number: pull.number };
    pull.issue = { threads: pulls.map(({ thread }) => thread) };
    world.ask([pull], { isApproval: true });
  }
  world.run(MINUTE);
  expect([landed(world), said(world)]).toEqual([
    [1],
    [expect.stringContaining("#1 is an alternative to #2")],
  ]);
});

test("a wait that many approvals share is reported on one of them", () => {
  const world = new World();
  world.land(world.open({ failsWith: 1 }));
  for (const pull of [world.open(), world.open(), world.open()]) world.ask([pull], { isApproval: true });
  world.run(DAY);
  expect(said(world)).toEqual([expect.stringContaining("waits for `main` to be fixed")]);
});

test("a base that moves faster than the checks run is named as the reason, once", () => {
  const world = new World();
  world.ask([world.open()]);
  let pushes = 0;
  world.meanwhile = () => {
    if (world.queue.round && !world.queue.round.pass && ++pushes <= 5) world.pushToBase();
  };
  world.run(MINUTE);
  expect(said(world).slice(1)).toEqual([
    expect.stringContaining("waits for `main` to stay as it is for one run of the checks"),
    expect.stringContaining("Landed #1."),
  ]);
});
