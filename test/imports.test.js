import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, posix } from "node:path";
import { fileURLToPath } from "node:url";
import { parseAst } from "vitest/node";
import { expect, test } from "vitest";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

const inSource = (...names) => names.map((name) => `src/${name}`);
const SHARED = inSource("config", "text");
/** Anything may import these files, which do no I/O, although it may not import the rest of their part. */
const VERDICT = ["src/checks/verdict.ts", "src/checks/summary.ts"];
const ANYTHING = "anything";

/** What each part may import, besides itself and, outside the demo, the shared parts. */
const MAY_IMPORT = {
  "src/cli": ANYTHING,
  "src/app.ts": ANYTHING,
  "src/effects.ts": ANYTHING,
  "src/server": ANYTHING,
  "src/worker": ANYTHING,
  "src/handlers": inSource("commands", "threads", "engine", "github"),
  "src/web": inSource("commands", "threads", "engine", "github"),
  "src/commands": inSource("threads"),
  "src/threads": [],
  "src/engine": inSource("threads"),
  "src/jobs": inSource(
    "threads",
    "engine",
    "agents",
    "checks",
    "environment",
    "merge",
    "worktrees",
    "github",
    "sandbox",
  ),
  "src/agents": inSource("sandbox"),
  "src/merge": inSource("worktrees"),
  "src/worktrees": inSource("sandbox"),
  "src/github": [],
  "src/sandbox": [],
  "src/config": inSource("text"),
  "src/text": [],
  "src/checks": inSource("worktrees", "environment", "sandbox"),
  "src/environment": inSource("sandbox"),
  action: inSource("checks", "environment", "merge", "worktrees", "sandbox", "github"),
  demo: [],
};
const OWNERS = { ioredis: "src/engine", bullmq: "src/engine", "simple-git": "src/worktrees" };

const PURE = inSource("threads", "commands", "text");
/** Listing what is allowed means that a new package is judged before pure code uses it. */
const WITHOUT_IO = ["zod", "mdast", "mdast-util-from-markdown", "fastest-levenshtein"];
const CONFIG_WITH_IO = /^src\/config\/(env\/.*|read\/file|schema\/server|system-packages)\.ts$/;

const getPart = (path) => path.split("/", path.startsWith("src/") ? 2 : 1).join("/");

function listImports(node) {
  if (typeof node !== "object" || node === null) return [];
  const own = /^(TS)?(Import|Export)/.test(node.type) ? node.source?.value : undefined;
  return [...(own ? [own] : []), ...Object.values(node).flatMap(listImports)];
}

function fault(file, specifier) {
  const part = getPart(file);
  if (!specifier.startsWith(".")) {
    const name = isBuiltin(specifier) ? specifier : specifier.split("/")[0];
    if (OWNERS[name] && OWNERS[name] !== part) return `only ${OWNERS[name]} may`;
    return PURE.includes(part) && !WITHOUT_IO.includes(name) ? `${part} does no I/O` : undefined;
  }
  const path = posix.join(posix.dirname(file), specifier);
  const target = getPart(path);
  if (PURE.includes(part) && CONFIG_WITH_IO.test(path)) return `${part} does no I/O`;
  if (target === "demo" && part === "src/app.ts") return "only src/cli starts the demo";
  if (target === part || MAY_IMPORT[part] === ANYTHING) return undefined;
  const shared = part === "demo" || SHARED.includes(part) ? [] : SHARED;
  if (VERDICT.includes(path) && shared.length > 0) return undefined;
  return [...MAY_IMPORT[part], ...shared].includes(target) ? undefined : `${part} may not import ${target}`;
}

const parseImports = (file, text) => listImports(parseAst(text, { lang: file.endsWith("x") ? "tsx" : "ts" }));

function violations(file, specifiers) {
  if (!MAY_IMPORT[getPart(file)]) return [`${file}: ${getPart(file)} has no rule`];
  return specifiers.flatMap((specifier) => {
    const reason = fault(file, specifier);
    return reason ? [`${file} imports ${specifier}: ${reason}`] : [];
  });
}

/** `imports` maps each file to its specifiers. */
function findCircles(imports) {
  const circles = [];
  const visited = new Set();
  function visit(file, path) {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(" -> "));
    if (visited.has(file)) return;
    visited.add(file);
    for (const specifier of imports.get(file) ?? [])
      if (specifier.startsWith(".")) visit(posix.join(posix.dirname(file), specifier), [...path, file]);
  }
  for (const file of imports.keys()) visit(file, []);
  return circles;
}

const imports = new Map(
  ["src", "demo", "action", "test/support"]
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" }).map(
        (path) => `${folder}/${path}`,
      ),
    )
    .filter((path) => /\.[cm]?[jt]sx?$/.test(path) && !/\/(node_modules|dist)\//.test(path))
    .map((file) => [file, parseImports(file, readFileSync(join(ROOT, file), "utf8"))]),
);

test("every part has a rule, and imports only what its rule allows", () => {
  expect(imports.get("src/app.ts")).toContain("probot");
  const source = [...imports].filter(([file]) => !file.startsWith("test/"));
  expect(source.flatMap(([file, specifiers]) => violations(file, specifiers))).toEqual([]);
});

test("no files import each other in a circle, not even for types", () => {
  expect(findCircles(imports)).toEqual([]);
});

test("the check catches a circle through type imports", () => {
  const files = {
    "src/a.ts": 'import "./b/b.ts";',
    "src/b/b.ts": 'export type { C } from "./c.ts";',
    "src/b/c.ts": 'import type { A } from "../a.ts";',
  };
  const parsed = Object.entries(files).map(([file, text]) => [file, parseImports(file, text)]);
  expect(findCircles(new Map(parsed))).toEqual(["src/a.ts -> src/b/b.ts -> src/b/c.ts -> src/a.ts"]);
});

test.each([
  ["src/threads/a.ts", 'import type { A } from "../engine/a.ts";', "src/threads may not import src/engine"],
  ["src/github/a/b.ts", 'export * from "../../jobs/a.ts";', "src/github may not import src/jobs"],
  ["src/agents/a.ts", 'type A = import("../github/a.ts").A;', "src/agents may not import src/github"],
  ["src/config/a.ts", 'import "../threads/a.ts";', "src/config may not import src/threads"],
  ["src/jobs/a.ts", 'await import("../../demo/a.ts");', "src/jobs may not import demo"],
  ["demo/a.ts", 'import {\n a,\n} from "../src/config/a.ts";', "demo may not import src/config"],
  ["action/a.ts", 'import "../src/engine/a.ts";', "action may not import src/engine"],
  ["src/cli/a.ts", 'import "bullmq/dist/a.js";', "only src/engine may"],
  ["src/merge/a.ts", 'import git from "simple-git";', "only src/worktrees may"],
  ["src/commands/a.ts", 'import "node:fs/promises";', "src/commands does no I/O"],
  ["src/threads/a.ts", 'import "../config/env/settings.ts";', "src/threads does no I/O"],
  ["src/extra/a.ts", "", "src/extra has no rule"],
])("the check catches %s with %j", (file, text, reason) => {
  expect(violations(file, parseImports(file, text))).toEqual([expect.stringContaining(reason)]);
});
