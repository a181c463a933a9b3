import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { posix } from "node:path";
import picomatch from "picomatch";
import { parseAst } from "vitest/node";
import { expect, test } from "vitest";

const root = new URL("../..", import.meta.url);
const read = (path) => readFileSync(new URL(path, root), "utf8");
const { dependencies, files } = JSON.parse(read("package.json"));

function matcher(patterns) {
  return picomatch(
    patterns.flatMap((pattern) => [pattern, `${pattern}/**`]),
    { dot: true },
  );
}
const isListed = matcher(["package.json", ...files.filter((pattern) => !pattern.startsWith("!"))]);
const isLeftOut = matcher(files.flatMap((pattern) => (pattern.startsWith("!") ? [pattern.slice(1)] : [])));

/** The fixed start of a string. A wholly computed one is left to the tests that install the package. */
const getFixedStart = (node) => node.value ?? node.quasis?.[0].value.cooked;

function* findDependencies(node) {
  if (typeof node !== "object" || node === null) return;
  const isForTypes = node.importKind === "type" || node.exportKind === "type";
  if (/^(Import|Export)/.test(node.type) && node.source && !isForTypes)
    yield { module: getFixedStart(node.source) };
  if (node.type === "NewExpression" && node.arguments[1]?.object?.type === "MetaProperty")
    yield { file: getFixedStart(node.arguments[0]) };
  for (const key in node) yield* findDependencies(node[key]);
}

/** What a source file would miss in an installed package, where it runs from dist. */
function findMissing(source, text) {
  return [...findDependencies(parseAst(text, { lang: source.endsWith("x") ? "tsx" : "ts" }))].flatMap(
    ({ module, file }) => {
      if (file) {
        const path = posix.join("dist", posix.dirname(source), file).replace(/\/$/, "");
        return path === "." || (isListed(path) && !isLeftOut(path)) ? [] : `${source} reads ${path}`;
      }
      if (!module || module.startsWith(".") || isBuiltin(module)) return [];
      const name = module.split("/", module.startsWith("@") ? 2 : 1).join("/");
      // An install ignores our lockfile, and any release may move the files of a build.
      if (/\/(built|dist|lib)\//.test(module) && !/^\d/.test(dependencies[name]))
        return `${source} imports ${module}, so ${name} needs an exact version`;
      return name in dependencies ? [] : `${source} imports ${name}`;
    },
  );
}

test("all that is imported at run time is a dependency, and all that is read is under `files`", () => {
  const sources = ["src", "demo", "action"]
    .flatMap((folder) =>
      readdirSync(new URL(folder, root), { recursive: true, encoding: "utf8" }).map(
        (path) => `${folder}/${path}`,
      ),
    )
    .filter((path) => /\.tsx?$/.test(path));
  expect(sources).toContain("src/cli/main.ts");
  expect(sources.flatMap((source) => findMissing(source, read(source)))).toEqual([]);
});

test.each([
  ['import "nock";', ["imports nock"]],
  ['await import("@octokit/openapi/a.js");', ["imports @octokit/openapi"]],
  ['export * from "ajv";', ["imports ajv"]],
  ['import type { Root } from "mdast"; import "zod/v4"; import "node:fs";', []],
  ['new URL("../../../test/a.json", import.meta.url);', ["reads test/a.json"]],
  ["new URL(`../../../script/${name}`, import.meta.url);", ["reads script"]],
  ['new URL("main.js.map", import.meta.url);', ["reads dist/src/cli/main.js.map"]],
  ['new URL("../../../assets/", import.meta.url);', []],
])("the check judges %s", (text, missed) => {
  expect(findMissing("src/cli/a.ts", text)).toEqual(missed.map((what) => `src/cli/a.ts ${what}`));
});
