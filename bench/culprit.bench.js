import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { prove } from "../src/merge/prove.ts";
import { openLocalMirror } from "../src/worktrees/local/mirror.ts";
import { findRepository } from "../src/worktrees/local/repository.ts";
import { Scratch } from "../src/worktrees/scratch.ts";
import { author, memoryCache } from "../test/merge/repository.js";
import { triesFor } from "../test/merge/simulation.js";
import { report, round } from "./figures.js";
import { importRepository } from "./imported-repository.js";

const NAMES = Array.from({ length: 16 }, (_, index) => `part${index}`);
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** A bug that throws puts its own file in the log. A wrong answer puts only its test there. */
const BODIES = { correct: "2 * number", throws: "number.twice()", wrong: "3 * number" };
const source = (name, body) => ({ [`src/${name}.js`]: `exports.double = (number) => ${body};\n` });
const buildTest = (name) => `const { double } = require("../src/${name}.js");
require("node:test")("${name} doubles", () => require("node:assert").equal(double(2), 4));
`;

/** Each pull request changes a module and adds a note, and comes in one version for each of the bodies. */
function project() {
  const files = { "test.js": NAMES.map((name) => `require("./test/${name}.test.js");\n`).join("") };
  for (const name of NAMES) {
    Object.assign(files, source(name, "number + number"), { [`test/${name}.test.js`]: buildTest(name) });
  }
  const pulls = NAMES.flatMap((name) =>
    Object.entries(BODIES).map(([kind, body]) => ({
      branch: `${kind}/${name}`,
      from: "main",
      files: { ...source(name, body), [`changes/${name}.md`]: "Multiplies.\n" },
    })),
  );
  return importRepository([{ branch: "main", files }, ...pulls]);
}

test("culprit", async () => {
  const repo = project();
  const scratch = new Scratch(join(repo.directory, "scratch"));
  const local = await openLocalMirror(scratch, await findRepository(repo.folder));

  // The tests really run, but only once for each tree. Every search counts its own runs.
  const outcomes = new Map();
  async function runTests({ commit, tree }) {
    if (!outcomes.has(tree)) {
      const cwd = join(repo.directory, "checkout");
      await local.checkOut(commit, cwd);
      const options = { cwd, env: {}, encoding: "utf8" };
      const { status, stdout } = spawnSync(process.execPath, ["--test-reporter=spec", "test.js"], options);
      rmSync(cwd, { recursive: true });
      outcomes.set(tree, { passed: status === 0, log: stdout });
    }
    return outcomes.get(tree);
  }

  async function countRuns(culprit, kind, rewrite = (log) => log) {
    const proof = await prove({
      mirror: local.mirror,
      author,
      base: { name: "main", commit: repo.tips.main },
      branches: NAMES.map((name) => ({
        name,
        commit: repo.tips[`${name === culprit ? kind : "correct"}/${name}`],
      })),
      async check(trial) {
        const { passed, log } = await runTests(trial);
        // With node:test, a check reruns the failed tests within one trial. These fail every time.
        return { passed, log: rewrite(log), ...(!passed && { failures: triesFor(trial) }) };
      },
      cache: memoryCache(),
      maxRuns: 100,
    });
    expect(proof.failing.map((failure) => failure.names)).toEqual([[culprit]]);
    expect(proof.passing).toEqual(NAMES.filter((name) => name !== culprit));
    expect(outcomes.get(proof.tree).passed).toBe(true);
    return proof.runs;
  }

  const [named, plain, misled, extra] = [[], [], [], []];
  for (const culprit of NAMES) {
    named.push(await countRuns(culprit, "throws"), await countRuns(culprit, "wrong"));
    plain.push(await countRuns(culprit, "wrong", () => ""));
    const innocent = NAMES.filter((name) => name !== culprit);
    const blaming = (others) => (log) => others.map((other) => log.replaceAll(culprit, other)).join("");
    for (const others of [...innocent.map((name) => [name]), innocent.slice(0, 2), innocent]) {
      misled.push(await countRuns(culprit, "wrong", blaming(others)));
      extra.push(misled.at(-1) - plain.at(-1));
    }
  }
  report("culprit", {
    ours: `${round(mean(named))} runs on average and ${Math.max(...named)} at most, in ${named.length} searches`,
    baseline: `${NAMES.length} at one for each PR, and by plain bisection ${round(mean(plain))} on average and ${Math.max(...plain)} at most`,
    ratio: `${round(mean(plain) / mean(named))} times fewer than bisection`,
    target: "5 on average",
    met: mean(named) <= 5,
  });
  report("culprit, misleading log", {
    ours: `${round(mean(misled))} runs on average and ${Math.max(...misled)} at most, in ${misled.length} searches, all right`,
    ratio: `at worst ${Math.max(...extra)} more than plain bisection at the same position`,
    target: "at most 2 more, and still right",
    met: Math.max(...extra) <= 2,
  });
});
