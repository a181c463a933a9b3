import { repositorySchema } from "../../src/config/schema/repository.ts";
import { search } from "../../src/merge/search/search.ts";
import { Stacks } from "../../src/merge/stacks.ts";
import { memoryCache } from "./repository.js";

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
    cache: memoryCache(),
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
