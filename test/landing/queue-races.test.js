// What happens between a look at a PR and the step that relies on it.
import { expect, test } from "vitest";
import { World } from "./simulation.js";

const MINUTE = 60_000;
const said = (world) => world.notices.map(({ body }) => body);
const approve = (world, pull, more) => world.ask([pull], { isApproval: true, ...more });

function dismiss(world, pull) {
  pull.approved = undefined;
  world.notify(pull);
}

/** Acts once, between two things that the job does. */
function when(world, condition, act) {
  world.meanwhile = () => {
    if (!condition(world.queue)) return;
    world.meanwhile = () => false;
    act();
  };
}

test("a PR lands if the one below it merges between its first look and its joining", () => {
  const world = new World();
  const [parent, child] = [world.open(), world.open({ parent: 1, isThread: false })];
  approve(world, parent);
  world.run(1000);
  approve(world, child, { needs: [1], lookedAt: world.now });
  world.run(MINUTE);
  expect(world.tip).toBe("start #1 #2");
});

test("an approval that is dismissed after the last look merges nothing", () => {
  const world = new World();
  const pull = world.open();
  approve(world, pull);
  when(
    world,
    ({ round, entries }) => entries[0].lookedAt > round?.pass?.at,
    () => dismiss(world, pull),
  );
  world.run(MINUTE);
  expect([world.tip, said(world)]).toEqual(["start", [expect.stringContaining("no longer stands")]]);
});

test.for(["before", "after"])("a /land above a PR, %s its approval, does not stand in for that", (order) => {
  const world = new World();
  const [parent, child] = [world.open({ ci: "running" }), world.open({ parent: 1, isThread: false })];
  if (order === "after") approve(world, parent);
  world.ask([parent, child], { top: child });
  if (order === "before") approve(world, parent);
  child.state = "closed";
  world.notify(child);
  world.run(1000);
  parent.ci = "passed";
  dismiss(world, parent);
  world.run(MINUTE);
  expect([world.tip, world.queue]).toEqual(["start", undefined]);
});

test("an approval of a head between two of Coppice's own merges stands", () => {
  const world = new World();
  const pull = world.open();
  approve(world, pull);
  Object.assign(pull, { head: "1.0++", approved: "1.0+" });
  pull.thread.stack.cleanMerges = { from: ["1.0", "1.0+"], to: "1.0++" };
  world.run(MINUTE);
  expect(world.tip).toBe("start #1");
});

test("of two alternatives only one lands, also if the later request joins first", () => {
  const world = new World();
  const pulls = [world.open(), world.open()];
  for (const pull of pulls) {
    pull.thread.pull = { number: pull.number };
    pull.issue = { threads: pulls.map(({ thread }) => thread) };
  }
  for (const pull of pulls) approve(world, pull, { joinedAt: 1000 });
  world.run(MINUTE);
  expect(world.tip).toBe("start #1");
});

test("a stop does not claim to have taken out an approved PR that GitHub has in hand", () => {
  const world = new World();
  for (const pull of [world.open(), world.open()]) approve(world, pull);
  when(
    world,
    ({ entries }) => entries[0].state.is === "merging",
    () => world.stop(),
  );
  world.run(MINUTE);
  expect([world.tip, said(world)]).toEqual([
    "start #1",
    [expect.stringMatching(/^Took the approved #2 out[^]*GitHub already has #1/)],
  ]);
});

test("a green check is taken back when its PR fails in the round that follows at once", () => {
  const world = new World();
  const pull = world.open();
  world.ask([pull]);
  world.meanwhile = () => {
    const { round, entries } = world.queue;
    // The job that writes a check skips a PR that is in a round.
    if (round) world.checks = [];
    if (!round?.pass || pull.failsWith) return;
    entries[0].isGreen = true;
    pull.failsWith = 1;
    world.pushToBase();
    world.dispatch({ type: "queue-changed", base: "main", change: { kind: "base-seen", tip: world.tip } });
  };
  world.run(MINUTE);
  expect([world.tip.includes("#1"), world.checks]).toEqual([false, ["unverified"]]);
});

test("with the method rebase, a PR whose conflict would be settled leaves before any merge or push", () => {
  const world = new World({ methods: ["rebase"] });
  const pulls = [world.open({ changelog: true }), world.open({ changelog: true }), world.open()];
  world.ask(pulls);
  world.run(MINUTE);
  expect([world.passed, pulls[1].head]).toEqual([["start #1 #3"], "2.0"]);
  expect(said(world)[1]).toMatch(/#2 conflicts in `CHANGELOG.md`.*cannot rebase/);
});
