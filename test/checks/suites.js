import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { weighChange } from "../../src/checks/evidence.ts";
import { getVerdictKind, TEST_LISTS } from "../../src/checks/verdict.ts";

/** A file for node:test. `tests` maps titles to bodies, in which `lib` is src/lib.js. A title may start with `skip `. */
export function testFile(tests, lead = "") {
  const blocks = Object.entries(tests).map(([title, body]) => {
    const [, skip, name] = /^(skip )?(.*)/.exec(title);
    return `test${skip ? ".skip" : ""}("${name}", () => {\n  ${body};\n});\n`;
  });
  const imports = `const assert = require("node:assert");\nconst test = require("node:test");\nconst lib = require("../src/lib.js");\n`;
  return [imports + lead, ...blocks].join("\n");
}

export const library = (functions) => ({
  "src/lib.js": Object.entries(functions)
    .map(([name, code]) => `exports.${name} = ${code};\n`)
    .join(""),
});

/** The verdict, and the names in each list that is not empty. */
export function summarize(verdict) {
  const { evidence } = verdict;
  const lists = TEST_LISTS.map((list) => [list, evidence[list].map(({ name }) => name).toSorted()]);
  const filled = [...lists, ["checksChanged", evidence.checksChanged]].filter(
    ([, names]) => names.length > 0,
  );
  return { verdict: getVerdictKind(verdict), ...Object.fromEntries(filled) };
}

/** Returns a function that weighs changes to `files`. The base's results are kept between its calls. */
export function openBase(project, files, verify = "node --test", options = {}) {
  const base = project.commit(files);
  const settings = project.settings(verify, options);
  const weigh = (changes) => weighChange(settings, base, project.commit(changes, base));
  return { base, settings, weigh, summarize: async (changes) => summarize(await weigh(changes)) };
}

/** A folder outside all checkouts, in `$WORLD`, through which a test can be flaky or meet an outage. */
export function createWorld() {
  const folder = mkdtempSync(join(tmpdir(), "coppice-world-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return {
    options: { kind: "none", env: { WORLD: folder } },
    /** The next calls of `NEXT_FAILS` give true where `pattern` has an `x`. After its end they give its last answer. */
    set: (pattern) => writeFileSync(join(folder, "pattern"), pattern),
    read: (name) => readFileSync(join(folder, name), "utf8"),
  };
}

export const NEXT_FAILS = `((fs, file) => {
    const pattern = fs.readFileSync(file, "utf8");
    fs.writeFileSync(file, pattern.slice(1) || pattern);
    return pattern[0] === "x";
  })(require("node:fs"), process.env.WORLD + "/pattern")`;
