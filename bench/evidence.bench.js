import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { test } from "../test/checks/projects.js";
import { openBase, summarize } from "../test/checks/suites.js";
import { median, range, report, round, time, timed } from "./figures.js";

const FILES = 20;
const TESTS_PER_FILE = 10;
const ROUNDS = 9;
const MODULES = fileURLToPath(new URL("../node_modules", import.meta.url));

const RUNNERS = {
  "node:test": { command: "node --test", from: "node:test" },
  vitest: { command: "vitest run", from: "vitest" },
};

/** The tests do next to nothing, which is the worst case: the cost of a checkout and of a runner's start counts most. */
function buildPart(index, from, { factor = 2, tests = TESTS_PER_FILE } = {}) {
  const cases = range(tests).map(
    (n) => `test("scales ${n}", () => assert.equal(scale(${n}), ${n * factor}));\n`,
  );
  return {
    [`src/part${index}.js`]: `export const scale = (number) => (number < ${tests} ? ${factor} * number : NaN);\n`,
    [`test/part${index}.test.js`]: `import assert from "node:assert";\nimport { test } from "${from}";\nimport { scale } from "../src/part${index}.js";\n${cases.join("")}`,
  };
}

test.for(Object.entries(RUNNERS))("evidence, %s", async ([name, { command, from }], { project }) => {
  const manifest = JSON.stringify({ type: "module", scripts: { test: command } });
  const files = Object.assign(
    { "package.json": manifest },
    ...range(FILES).map((index) => buildPart(index, from)),
  );
  const options = {
    mounts: [MODULES],
    setup: `mkdir node_modules && ln -s ${MODULES}/vitest ${MODULES}/.bin node_modules`,
  };
  const { base, weigh } = openBase(project, files, "npm test", options);
  await weigh({ "README.md": "" });

  async function runPlain(changes) {
    const checkout = await project.open(project.commit(changes, base), options);
    expect((await checkout.run("npm test")).passed).toBe(true);
    await checkout.remove();
  }

  const kinds = {
    "a new test file": buildPart(FILES, from),
    "a new test in an old file": buildPart(0, from, { tests: TESTS_PER_FILE + 1 }),
    "changed expectations": buildPart(0, from, { factor: 3 }),
  };
  for (const [kind, changes] of Object.entries(kinds)) {
    const [plain, ours] = [[], []];
    for (let count = 0; count < ROUNDS; count++) {
      plain.push(await timed(() => runPlain(changes)));
      ours.push(await timed(async () => expect(summarize(await weigh(changes)).verdict).toBe("proved")));
    }
    const ratio = median(ours.map((each, index) => each / plain[index]));
    report(`evidence, ${name}, ${kind}`, {
      ours: time(median(ours)),
      baseline: `${time(median(plain))} for one run of ${FILES} files in a clean checkout`,
      ratio: `${round(ratio)} times`,
      target: "at most 1.5 times",
      met: ratio <= 1.5,
    });
  }
});
