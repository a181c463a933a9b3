import fc from "fast-check";
import { expect, test } from "vitest";
import { planRepairs } from "../../src/threads/repository/repair-plan.ts";

const SEEDED = { seed: 20270101, numRuns: 1000 };

const passing = (number, more) => ({ number, isTaken: true, moves: "freely", collidesWith: [], ...more });
const out = (number, collidesWith, more) => passing(number, { isTaken: false, collidesWith, ...more });
const withBase = (...lackedBy) => ({ withBase: { lackedBy } });
const NEVER = { moves: "never" };
const LANDS = { moves: "unless-it-lands" };

function describePlan(pulls) {
  const turns = [...planRepairs(pulls)].toSorted(([one], [other]) => one - other);
  return turns
    .map(([number, { kind, onto = "base", until, pulls: others }]) =>
      kind === "waits" ? `${number} waits until ${others.join("+")} ${until}` : `${number} ${kind} ${onto}`,
    )
    .join(", ");
}

test.for([
  ["one line", [passing(1), out(2, [1]), out(3, [1, 2])], "2 repair 1, 3 waits until 2 repaired"],
  ["one line, later", [passing(1), passing(2, { on: 1 }), out(3, [1, 2])], "3 repair 2"],
  ["a stack whose top it does not touch", [passing(1), passing(2, { on: 1 }), out(3, [1])], "3 repair 1"],
  ["two that only share an older one", [passing(1), out(2, [1]), out(3, [1])], "2 repair 1, 3 repair 1"],
  [
    "a chain",
    [passing(1), out(2, [1]), passing(3, { collidesWith: [2] }), out(4, [3])],
    "2 repair 1, 4 waits until 3 repaired",
  ],
  ["two independent ones", [passing(1), passing(2), out(3, [1, 2])], "3 waits until 1+2 landed"],
  ["the base", [out(1, [], withBase()), out(2, [1], withBase())], "1 repair base, 2 waits until 1 repaired"],
  ["the base, which the other has", [passing(1), out(2, [1], withBase())], "2 repair 1"],
  ["the base, which the other lacks", [passing(1), out(2, [1], withBase(1))], "2 waits until 1 landed"],
  [
    "the base, from on top of another",
    [passing(1), out(2, [], { on: 1, ...withBase() })],
    "2 waits until 1 landed",
  ],
  ["one that cannot move", [passing(1), out(2, [1], NEVER), out(3, [1, 2])], "2 stays 1, 3 repair 1"],
  ["one that fails by itself", [passing(1), out(2, [1], { isBroken: true }), out(3, [1, 2])], "3 repair 1"],
  ["a newer one that passes and cannot move", [out(1, [2], withBase()), passing(2, NEVER)], "1 repair 2"],
  [
    "one that may land first",
    [passing(1), out(2, [1], LANDS), out(3, [2])],
    "2 stays 1, 3 waits until 2 repaired",
  ],
  ["one that could not land", [out(2, [], { ...LANDS, ...withBase() })], "2 repair base"],
])("the plan for a collision with %s", ([_name, pulls, expected]) => {
  expect(describePlan(pulls)).toBe(expected);
});

/** PRs that arrive, are repaired and land. Two that `touch` collide until one of them has the other's commits. */
class Night {
  open = [];
  landed = [];
  /** How often each PR needed the agent. */
  repairs = new Map();
  /** Repairs that were under way or done when a PR that they collide with went past them. */
  spoiled = 0;

  constructor(arrivals, touches) {
    this.arrivals = arrivals.map((moves, index) => ({ number: index + 1, moves }));
    this.touch = (one, other) =>
      touches[Math.min(one.number, other.number) * 9 + Math.max(one.number, other.number)];
  }

  collide = (one, other) =>
    one !== other && this.touch(one, other) && !one.has.has(other) && !other.has.has(one);
  getStack = (pull) => (pull ? [...this.getStack(pull.on), pull] : []);
  count = (pull) => this.repairs.set(pull, (this.repairs.get(pull) ?? 0) + 1);

  /** As the search does it: parents first, then the oldest, each unless it collides with what is taken. */
  search() {
    const taken = [];
    for (const pull of new Set(this.open.flatMap(this.getStack))) {
      const fits = ![...this.landed, ...taken].some((other) => this.collide(pull, other));
      if (fits && (!pull.on || taken.includes(pull.on))) taken.push(pull);
    }
    return taken;
  }

  plan(taken) {
    const facts = this.open.map((pull) => {
      const inBase = this.landed.filter((other) => this.collide(pull, other));
      const lacking = this.open.filter((other) => inBase.some((one) => !other.has.has(one)));
      return {
        number: pull.number,
        on: pull.on?.number,
        moves: pull.moves,
        isTaken: taken.includes(pull),
        collidesWith: this.open.filter((other) => this.collide(pull, other)).map(({ number }) => number),
        withBase: inBase.length > 0 ? { lackedBy: lacking.map(({ number }) => number) } : undefined,
      };
    });
    return planRepairs(facts);
  }

  /** Merges commits into a PR, and into those on top of it. Each that collides with them needs the agent. */
  bringIn(pull, commits, { isPaid = false } = {}) {
    if (!isPaid && commits.some((other) => this.collide(pull, other))) this.count(pull);
    for (const other of commits) pull.has.add(other);
    for (const child of this.open) if (child.on === pull) this.bringIn(child, [...pull.has]);
  }

  startRepair(pull, onto) {
    expect(pull.moves).not.toBe("never");
    expect((onto ? [onto] : this.landed).some((other) => this.collide(pull, other))).toBe(true);
    this.count(pull);
    pull.repair = { onto, commits: onto ? [onto, ...onto.has] : [...this.landed] };
  }

  endRepair(pull) {
    const { onto, commits } = pull.repair;
    pull.repair = undefined;
    this.bringIn(pull, commits, { isPaid: true });
    pull.on = this.open.includes(onto) ? onto : undefined;
    if (onto) this.bringIn(pull, pull.on ? [...onto.has] : this.landed);
  }

  land(pull) {
    this.spoiled += this.listPassed(pull).length;
    this.open = this.open.filter((other) => other !== pull);
    this.landed.push(pull);
    for (const child of this.open.filter(({ on }) => on === pull)) {
      child.on = undefined;
      this.bringIn(child, this.landed);
    }
  }

  listPassed = (pull) => this.open.filter((other) => this.repairs.has(other) && this.collide(other, pull));

  /** All that may happen next. With `anyOrder`, people also merge PRs that are left out. */
  listSteps(anyOrder) {
    const taken = this.search();
    const turns = this.plan(taken);
    const find = (number) => this.open.find((pull) => pull.number === number);
    const checkWaits = (number, seen) => {
      if (seen.includes(number) || !find(number)) throw new Error(`${seen.join()} wait for ${number}.`);
      for (const other of turns.get(number)?.pulls ?? []) checkWaits(other, [...seen, number]);
    };
    const steps = [];
    if (this.arrivals.length > 0)
      steps.push(() => this.open.push(Object.assign(this.arrivals.shift(), { has: new Set(this.landed) })));
    for (const pull of this.open) {
      checkWaits(pull.number, []);
      const turn = turns.get(pull.number);
      const isMergeable = !pull.on && !this.landed.some((other) => this.collide(pull, other));
      const isInTurn = taken.includes(pull) && this.listPassed(pull).length === 0;
      if (pull.repair) steps.push(() => this.endRepair(pull));
      else if (turn?.kind === "repair") steps.push(() => this.startRepair(pull, find(turn.onto)));
      if (!pull.repair && isMergeable && (anyOrder || isInTurn)) steps.push(() => this.land(pull));
    }
    // When nothing else can happen, a person closes a PR that cannot move and is left out, and those on top of it.
    const stuck = this.open.find((pull) => pull.moves === "never" && !taken.includes(pull));
    if (steps.length === 0 && stuck)
      steps.push(() => (this.open = this.open.filter((pull) => !this.getStack(pull).includes(stuck))));
    return steps;
  }

  /** `choices` pick among the steps, and start again when they run out. */
  play(choices, anyOrder) {
    for (let turn = 0, steps; (steps = this.listSteps(anyOrder)).length > 0; turn++) {
      if (turn > 200) throw new Error("It does not end.");
      steps[choices[turn % choices.length] % steps.length]();
    }
    expect(this.open.map(({ number }) => number)).toEqual([]);
    return [...this.repairs.values()];
  }
}

const nights = (...moves) =>
  fc.record({
    arrivals: fc.array(fc.constantFrom(...moves), { minLength: 2, maxLength: 8, size: "max" }),
    touches: fc.array(fc.boolean(), { minLength: 81, maxLength: 81 }),
    choices: fc.array(fc.nat(11), { minLength: 20, maxLength: 40 }),
  });
const sum = (counts) => counts.reduce((total, count) => total + count, 0);

test("while PRs arrive and land, n of them cost at most n-1 repairs, and it ends", () => {
  let most = 0;
  const property = fc.property(
    fc.oneof(nights("freely"), nights("freely", "freely", "freely", "never")),
    ({ arrivals, touches, choices }) => {
      const repairs = new Night(arrivals, touches).play(choices, false);
      // Nobody waits for a PR that is left out and cannot move, so its return may cost another PR a second repair.
      const repeated = arrivals.includes("never") ? [] : repairs.filter((count) => count > 1);
      expect(repeated).toEqual([]);
      expect(sum(repairs)).toBeLessThan(arrivals.length);
      most = Math.max(most, sum(repairs));
    },
  );
  fc.assert(property, SEEDED);
  expect(most).toBeGreaterThanOrEqual(5);
});

test("when PRs land in any order, only one that goes past a repaired PR costs that PR another repair", () => {
  const property = fc.property(
    nights("freely", "freely", "unless-it-lands"),
    ({ arrivals, touches, choices }) => {
      const night = new Night(arrivals, touches);
      const repairs = night.play(choices, true);
      expect(sum(repairs)).toBeLessThan(arrivals.length + night.spoiled);
    },
  );
  fc.assert(property, SEEDED);
});
