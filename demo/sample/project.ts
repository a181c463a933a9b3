export const VERIFY = "node --test";

/** A test file that checks the function `name`, from src/name.js, against a table of arguments and results. */
export function buildTestFile(
  name: string,
  cases: [args: unknown[], result: unknown, title?: string][],
): string {
  const tests = cases.map(([args, result, title]) => {
    const call = `${name}(${args.map((value) => JSON.stringify(value)).join(", ")})`;
    return `test(\`${title ?? call}\`, () => {\n  assert.equal(${call}, ${JSON.stringify(result)});\n});\n`;
  });
  const imports = `import assert from "node:assert/strict";
import { test } from "node:test";
import { ${name} } from "../src/${name}.js";
`;
  return [imports, ...tests].join("\n");
}

/** The changelog, with these entries added. */
export const buildChangelog = (...entries: string[]) =>
  `# Changelog\n\n${["The first version.", ...entries].map((entry) => `- ${entry}\n`).join("")}`;

/** A small library with three faults, none of which its tests cover yet. */
export const PROJECT = {
  "README.md": "# headline\n\nSmall functions for the titles of a blog.\n",
  "CHANGELOG.md": buildChangelog(),
  "AGENTS.md": "Each function has its own file in src/. Tests are in test/. Add no dependencies.\n",
  ".github/coppice.yml": `verify: ${VERIFY}\n`,
  "package.json": `${JSON.stringify({ name: "headline", type: "module", scripts: { test: VERIFY } }, null, 2)}\n`,

  "src/words.js": `export function words(text) {
  return text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
}
`,
  "src/slug.js": `import { words } from "./words.js";

export function slug(title) {
  return words(title).join("-");
}
`,
  "src/shorten.js": `export function shorten(text, most) {
  return text.length <= most ? text : text.slice(0, most - 1) + "…";
}
`,
  "src/count.js": `export function count(text) {
  return text.split(" ").length;
}
`,
  "test/slug.test.js": buildTestFile("slug", [[["Hello, World"], "hello-world"]]),
  "test/shorten.test.js": buildTestFile("shorten", [
    [["Short", 10], "Short"],
    [["Hazelnut", 5], "Haze…"],
  ]),
  "test/count.test.js": buildTestFile("count", [[["two words"], 2]]),
};
