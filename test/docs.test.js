import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { tableOf } from "../src/commands/help.ts";
import { COMMANDS } from "../src/commands/list.ts";
import { repositoryFileSchema } from "../src/config/repository.ts";
import { serverSchema } from "../src/config/server.ts";
import { WEBHOOK_NAMES } from "../src/handlers/webhooks.ts";

const root = new URL("..", import.meta.url);
const read = (path) => readFileSync(new URL(path, root), "utf8");
const pages = readdirSync(new URL("docs", root)).map((name) => `docs/${name}`);

function keysOf({ properties = {} }, prefix = "") {
  return Object.entries(properties).flatMap(([key, value]) =>
    value.properties ? keysOf(value, `${prefix}${key}.`) : prefix + key,
  );
}

test("every config key is documented", () => {
  const keys = [serverSchema, repositoryFileSchema].flatMap((schema) =>
    keysOf(z.toJSONSchema(schema, { io: "input" })),
  );
  expect(keys).toContain("limits.run");
  expect(keys.filter((key) => !read("docs/configuration.md").includes(`\`${key}\``))).toEqual([]);
});

test("the page of commands holds what /help shows", () => {
  expect(read("docs/commands.md")).toContain(tableOf(COMMANDS));
});

test("the README lists every page, and every link leads to a file", () => {
  expect(pages.filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
  const links = ["README.md", ...pages].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]+)/g)].map(
      ([, path]) => new URL(path, new URL(page, root)),
    ),
  );
  expect(links.filter((link) => !existsSync(link)).map(String)).toEqual([]);
});

test("the App subscribes to the webhooks that it handles", () => {
  expect(parse(read("app.yml")).default_events.toSorted()).toEqual(WEBHOOK_NAMES.toSorted());
});
