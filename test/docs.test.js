import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { generatedFiles } from "../src/cli/generate-docs.ts";
import { buildStrictSchema } from "../src/config/json-schema.ts";
import { WEBHOOK_NAMES } from "../src/handlers/webhooks/schemas.ts";

const root = new URL("..", import.meta.url);
const read = (path) => readFileSync(new URL(path, root), "utf8");
const pages = readdirSync(new URL("docs", root))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

/** Every key at any depth, also those of named entries, as `[path, schema]`. */
function keysOf(node, path) {
  const own = Object.entries(node.properties ?? {}).map(([key, value]) => [`${path}.${key}`, value]);
  const inner = [node.additionalProperties, node.items, node.anyOf, node.oneOf].flat().filter(Boolean);
  return [
    ...own,
    ...own.flatMap(([name, value]) => keysOf(value, name)),
    ...inner.flatMap((value) => keysOf(value, `${path}.*`)),
  ];
}

test("every config key has a description", () => {
  const keys = ["server", "repository"].flatMap((kind) => keysOf(buildStrictSchema(kind), kind));
  expect(keys.map(([path]) => path)).toEqual(
    expect.arrayContaining([
      "server.limits.run",
      "repository.schedules.*.cron",
      "server.harnesses.*.*.model",
    ]),
  );
  const bare = keys.filter(([, { description }]) => !description).map(([path]) => path);
  expect(bare, "keys that need a .describe()").toEqual([]);
});

test.each(Object.entries(generatedFiles(read)))("%s is what script/docs writes", (path, text) => {
  // The formatter lays JSON out anew.
  const contentOf = path.endsWith(".json") ? JSON.parse : String;
  expect(contentOf(read(path)), "Run script/docs.").toEqual(contentOf(text));
});

test("script/docs replaces what stands between its marks, and refuses a page that has lost them", () => {
  const path = "docs/configuration.md";
  const edited = (from, to) => (name) => read(name).replace(from, to);
  expect(generatedFiles(edited("| `limits.run` | `1h` |", "| `limits.run` | `9h` |"))[path]).toContain(
    "| `limits.run` | `1h` |",
  );
  expect(() => generatedFiles(edited("this: server-keys", ""))).toThrow(/lost the line .*server-keys/);
});

test("the README lists every page, and every link leads to a file", () => {
  expect(pages.filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
  const links = ["README.md", "CHANGELOG.md", ...pages].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]+)/g)].map(
      ([, path]) => new URL(path, new URL(page, root)),
    ),
  );
  expect(links.filter((link) => !existsSync(link)).map(String)).toEqual([]);
});

test("the App subscribes to the webhooks that it handles", () => {
  expect(parse(read("app.yml")).default_events.toSorted()).toEqual(
    [...WEBHOOK_NAMES, "repository"].toSorted(),
  );
});
