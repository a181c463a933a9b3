import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { generatedFiles } from "../script/generate-docs.ts";
import { buildStrictSchema } from "../src/config/json-schema.ts";
import { parseConfig } from "../src/config/read/parse.ts";
import { repositoryFileSchema } from "../src/config/schema/repository.ts";
import { serverSchema } from "../src/config/schema/server.ts";
import { WEBHOOK_NAMES } from "../src/handlers/webhooks/schemas.ts";

const root = new URL("..", import.meta.url);
const read = (path) => readFileSync(new URL(path, root), "utf8");
const exists = (path) => existsSync(new URL(path, root));

/** The files in a folder at any depth. For a file, that file. */
function listFiles(path) {
  if (!statSync(new URL(path, root)).isDirectory()) return [path];
  return readdirSync(new URL(path, root)).flatMap((name) => listFiles(`${path}/${name}`));
}

const INDEX = "docs/README.md";
const manual = listFiles("docs").filter((path) => path.endsWith(".md"));
const pages = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...manual];

const readWithoutCodeBlocks = (page) => read(page).replaceAll(/^ *(`{3,})[^]*?^ *\1$/gm, "");

/** The anchors that GitHub makes from a page's headings. */
const readAnchors = (page) =>
  [...readWithoutCodeBlocks(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

/** A page's links into this repository. Each `path` starts at the repository's root. */
const readLinks = (page) =>
  [...readWithoutCodeBlocks(page).matchAll(/\[([^\]]*)\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(
    ([, text, path, anchor]) => ({
      from: page,
      text,
      path: path ? posix.join(posix.dirname(page), path) : page,
      anchor,
    }),
  );

const isBroken = ({ path, anchor }) =>
  !exists(path) || (anchor !== undefined && !readAnchors(path).includes(anchor));

/** Every key at any depth, also those of named entries, as `[path, schema]`. */
function listKeys(node, path) {
  const own = Object.entries(node.properties ?? {}).map(([key, value]) => [`${path}.${key}`, value]);
  const inner = [node.additionalProperties, node.items, node.anyOf, node.oneOf].flat().filter(Boolean);
  return [
    ...own,
    ...own.flatMap(([name, value]) => listKeys(value, name)),
    ...inner.flatMap((value) => listKeys(value, `${path}.*`)),
  ];
}

test("every config key has a description", () => {
  const keys = ["server", "repository"].flatMap((kind) => listKeys(buildStrictSchema(kind), kind));
  expect(keys.map(([path]) => path)).toEqual(
    expect.arrayContaining([
      "server.limits.run",
      "repository.schedules.*.cron",
      "server.harnesses.*.*.model",
    ]),
  );
  const undescribed = keys.filter(([, { description }]) => !description).map(([path]) => path);
  expect(undescribed, "keys that need a .describe()").toEqual([]);
});

test.each(Object.entries(generatedFiles(read)))("%s is what script/docs writes", (path, text) => {
  // The formatter lays JSON out anew.
  const parseContent = path.endsWith(".json") ? JSON.parse : String;
  expect(parseContent(read(path)), "Run script/docs.").toEqual(parseContent(text));
});

test("script/docs replaces what stands between its marks, and refuses a page that has lost them", () => {
  const path = "docs/reference/configuration.md";
  const edited = (from, to) => (name) => read(name).replace(from, to);
  expect(generatedFiles(edited("| `limits.run` | `1h` |", "| `limits.run` | `9h` |"))[path]).toContain(
    "| `limits.run` | `1h` |",
  );
  expect(() => generatedFiles(edited("this: server-keys", ""))).toThrow(/lost the line .*server-keys/);
});

test("the index lists every page of the manual", () => {
  const listed = readLinks(INDEX).map(({ path }) => path);
  expect(manual).toContain("docs/start/first-issue.md");
  expect(manual.filter((page) => page !== INDEX && !listed.includes(page))).toEqual([]);
});

test("every link leads to a file, and to a heading in it if it names one", () => {
  const links = pages.flatMap(readLinks);
  expect(links).toContainEqual(expect.objectContaining({ from: "README.md", path: INDEX, anchor: "start" }));
  expect(links.filter(isBroken)).toEqual([]);
});

test("every page and heading that the source names exists", () => {
  const folders = ["src", "action", "demo", "bench", "script", "schema", "deploy", "examples", ".github"];
  const references = [...folders, "Dockerfile", "app.yml"].flatMap(listFiles).flatMap((from) =>
    [...read(from).matchAll(/(?<![\w/])(docs\/[\w/-]+\.md)(?:#([\w-]+))?/g)].map(([, path, anchor]) => ({
      from,
      path,
      anchor,
    })),
  );
  expect(references).toContainEqual(
    expect.objectContaining({ path: "docs/reference/budgets.md", anchor: "usage-limits" }),
  );
  expect(references.filter(isBroken)).toEqual([]);
});

test("every source path that the docs name exists", () => {
  const named = pages.flatMap((page) => {
    // On pages for users, `src/` and `test/` are folders of the reader's own project.
    const isAboutCode = page === "CONTRIBUTING.md" || page.startsWith("docs/internals/");
    const folders = `script|deploy|schema${isAboutCode ? "|src|test|bench|demo|action" : ""}`;
    const paths = new RegExp(`(Create \`)?(?<![\\w./-])((?:${folders})/[\\w./@-]*\\w)`, "g");
    // A file that the reader is told to create does not exist yet, but its folder must.
    return [...readWithoutCodeBlocks(page).matchAll(paths)].map(([, create, path]) => ({
      from: page,
      path: create ? posix.dirname(path) : path,
    }));
  });
  expect(named).toContainEqual({ from: "docs/internals/architecture.md", path: "src/app.ts" });
  expect(named.filter(isBroken)).toEqual([]);
});

test("a name that links to a source file is in that file", () => {
  const links = pages
    .flatMap(readLinks)
    .filter(({ text, path }) => /^`\w+`$/.test(text) && /\.[jt]sx?$/.test(path));
  expect(links).not.toEqual([]);
  expect(links.filter(({ text, path }) => !read(path).split(/\W+/).includes(text.slice(1, -1)))).toEqual([]);
});

test.each([
  [".github/coppice.yml", repositoryFileSchema],
  ["server.yml", serverSchema],
])("every example of %s in the manual is valid", (file, schema) => {
  const examples = manual.flatMap((page) =>
    [...read(page).matchAll(/^```yaml\n(# [^]*?)^```$/gm)]
      .filter(([, text]) => text.startsWith(`# ${file}`))
      .map(([, text]) => ({ page, text })),
  );
  expect(examples).not.toEqual([]);
  for (const { page, text } of examples) expect(() => parseConfig(schema, text, page)).not.toThrow();
});

test("the App subscribes to the webhooks that it handles", () => {
  expect(parse(read("app.yml")).default_events.toSorted()).toEqual(
    [...WEBHOOK_NAMES, "repository"].toSorted(),
  );
});
