import { cacheInMemory } from "../../src/checks/local.ts";
import { repositorySchema } from "../../src/config/schema/repository.ts";
import { search } from "../../src/merge/search/search.ts";
import { Stacks } from "../../src/merge/stacks.ts";

export const APP_MAX_RUNS = repositorySchema.parse({}).together["max-runs"];

export const namesUpTo = (count) => Array.from({ length: count }, (_, index) => `b${index}`);
export const includesAll = (names, set) => set.every((name) => names.includes(name));
export const anyOf =
  (...sets) =>
  (names) =>
    sets.some((set) => includesAll(names, set));

/** Numbers from 0 up to 1, the same for each seed. This is the minimal standard generator of Park and Miller. */
export function seededRandom(seed) {
  const modulus = 2 ** 31 - 1;
  let state = seed;
  return () => (state = (state * 48_271) % modulus) / modulus;
}

/** How many times a check that knows the test runner tries a failing test within one trial. */
export const triesFor = ({ repeat }) => (repeat ? 4 : 2);

/**
 * Searches with no git: a tree is named after its branches. `fails` is given the branches and the number of the run,
 * and may also answer "time-out" or "weakened". With `reruns`, it is asked again within a run while it fails. Each log
 * names a file of the branches in `named`, the last of which counts as the likeliest.
 */
export async function runSearch(count, fails, options = {}) {
  const { links = [], conflicts = [], named = [], reruns, stacks, ...rest } = options;
  const trials = [];
  const answers = [];
  const proof = await search({
    base: "main",
    stacks: stacks ?? new Stacks(namesUpTo(count), links),
    conflicts: conflicts.map((between) => ({ between, files: ["file"] })),
    changed: new Map(namesUpTo(count).map((name) => [name, [`src/${name}.js`]])),
    cache: cacheInMemory(),
    maxRuns: 10_000,
    build: async (names) => ({ commit: `commit ${names.join()}`, tree: names.join() }),
    async check(trial) {
      trials.push(trial);
      let failures = 0;
      let answer;
      do answer = fails(trial.names, trials.length);
      while (answer === true && reruns && ++failures < triesFor(trial));
      answers.push(answer);
      const mentions = named.map((name, index) => `\nat src/${name}.js:1`.repeat(index + 1));
      return {
        passed: !answer,
        log: `log of ${trial.tree}${mentions.join("")}`,
        cutShort: answer === "time-out",
        weakened: answer === "weakened",
        ...(answer === true && reruns && { failures }),
      };
    },
    ...rest,
  });
  return { ...proof, trials, answers, sets: proof.failing.map(({ names }) => names) };
}

/** Time passes only when the search has nothing else to do. `wait` rejects when its signal aborts. */
function createClock() {
  const timers = new Set();
  const clock = {
    now: 0,
    wait: (time, signal) =>
      new Promise((resolve, reject) => {
        const timer = { at: clock.now + time, resolve };
        signal.addEventListener("abort", () => timers.delete(timer) && reject(signal.reason));
        timers.add(timer);
        if (timers.size === 1) schedule();
      }),
  };
  let immediate;
  function schedule() {
    clearImmediate(immediate);
    immediate = setImmediate(() => {
      const [next] = [...timers].toSorted((one, other) => one.at - other.at);
      if (!timers.delete(next)) return;
      clock.now = next.at;
      next.resolve();
      schedule();
    });
  }
  return clock;
}

/** In runs of the suite: one of its 20 files, and the checkout and start of any run. */
const [FILE, START] = [0.0475, 0.05];

/**
 * Searches by a virtual clock, on which a run of the suite takes 1, give or take 1%. Each of `faults` is a `set` that
 * breaks a test file of its own, which comes with the branch `from` if that is given. With `singly`, the check names
 * the failed tests and runs them again, as it does with a known runner. `isBroken` makes every test of a try fail.
 */
export async function runInSlots(count, faults, options = {}) {
  const { singly, random = seededRandom(1), isBroken = () => false, named = [], ...rest } = options;
  const clock = createClock();
  const tests = [...faults, { set: ["nobody"] }].map((fault, index) => ({ ...fault, file: `t${index}.js` }));
  const runs = [];
  async function check(trial, signal) {
    const { names, only, repeat } = trial;
    const wanted = tests.filter(({ file }) => only?.some((test) => test.file === file) ?? true);
    const present = wanted.filter(({ from }) => !from || names.includes(from));
    const limit = only ? (repeat ? 5 : 1) : singly ? triesFor(trial) : 1;
    let [failed, tries, time] = [present, 0, START];
    do {
      time += only || tries > 0 ? failed.length * FILE : 1 - START;
      const all = isBroken(clock.now, trial);
      failed = failed.filter(
        ({ set, needsOthers }) => all || (includesAll(names, set) && !(only && needsOthers)),
      );
    } while (failed.length > 0 && ++tries < limit);
    const run = { ...trial, began: clock.now };
    runs.push(run);
    await clock.wait(time * (0.99 + random() / 50), signal).finally(() => (run.ended = clock.now));
    run.passed = failed.length === 0 && (!only || present.length === wanted.length);
    const failing = failed.map(({ file }) => ({ file, name: "works", step: 0 }));
    return {
      passed: run.passed,
      log: named.map((name) => `at src/${name}.js:1`).join("\n"),
      ...(singly && (only || !run.passed) && { failing, failures: tries }),
    };
  }
  const proof = await runSearch(count, undefined, { jobs: 4, runsBaseAhead: true, check, ...rest });
  return { ...proof, trials: runs, time: clock.now };
}

/** Two pairs of four different branches, each with the older first. */
export function pickPairs(count, random) {
  const left = namesUpTo(count);
  const pick = () => left.splice(Math.floor(random() * left.length), 1)[0];
  const byAge = (one, other) => one.slice(1) - other.slice(1);
  return [0, 1].map(() => [pick(), pick()].toSorted(byAge));
}
