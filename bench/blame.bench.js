import { expect, test } from "vitest";
import { Stacks } from "../src/merge/stacks.ts";
import { APP_MAX_RUNS, namesUpTo, runSearch, seededRandom } from "../test/merge/simulation.js";
import { report, round } from "./figures.js";

const SEARCHES = 100_000;
const PULLS = 25;
const FLAKE_RATE = 0.3;

const CHECKS = { "exit code only": false, "failed tests rerun": true };
const CASES = {
  "log names no file": {},
  "log names one PR's file": { named: ["b7"] },
  "log names no file, 4 slots": { jobs: 4 },
  "log names one PR's file, 4 slots": { named: ["b7"], jobs: 4 },
};
const percent = (count) => `${round((100 * count) / SEARCHES)}%`;

// The search is the real one. Only the tests are simulated: each run, and each rerun within one, fails by chance alone.
test("blame", async () => {
  const stacks = new Stacks(namesUpTo(PULLS), []);
  for (const [checkName, reruns] of Object.entries(CHECKS)) {
    for (const [logName, clues] of Object.entries(CASES)) {
      const random = seededRandom(20_270_101);
      const options = { stacks, reruns, ...clues, maxRuns: APP_MAX_RUNS };
      let [blamed, heldBack, flaky, runs] = [0, 0, 0, 0];
      for (let count = 0; count < SEARCHES; count++) {
        const proof = await runSearch(PULLS, () => random() < FLAKE_RATE, options);
        if (proof.failing.length > 0) blamed++;
        if (proof.passing.length < PULLS) heldBack++;
        if (proof.flaky) flaky++;
        runs += proof.runs;
      }
      expect(flaky, "searches that met a flake").toBeGreaterThan(SEARCHES / 20);
      report(`blame, ${checkName}, ${logName}`, {
        ours: `blames an innocent PR in ${blamed} of ${round(SEARCHES)} searches (${percent(blamed)}), passes all ${PULLS} in all but ${heldBack} (${percent(heldBack)}), and takes ${round(runs / SEARCHES)} runs on average`,
        target: "at most 0.1% blame one",
        met: blamed <= SEARCHES / 1000,
      });
    }
  }
});
