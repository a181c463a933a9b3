import { assert, expect, test } from "vitest";
import { openBareWorker, provideTools } from "../../sandbox/all/fixtures.js";
import { startRegistry } from "../registry.js";
import { lockAgain, lockBranches, packageJson, workspace } from "../scenario.js";

const pyproject = (names) =>
  `[project]\nname = "shop"\nversion = "1.0.0"\nrequires-python = ">=3.9"\ndependencies = ${JSON.stringify(names)}\n`;
const alone = (names) => ({ "package.json": packageJson(names) });

const npm = (tools, path, command, manifest = workspace) => ({ tools, kind: "npm", path, command, manifest });

const CASES = [
  npm({ npm: "10" }, "package-lock.json", "npm install --package-lock-only --no-audit"),
  npm(
    { npm: "10" },
    "npm-shrinkwrap.json",
    "npm install --lockfile-version 1 --no-audit && npm shrinkwrap",
    alone,
  ),
  ...["9", "10", "12"].map((pnpm) =>
    npm({ pnpm }, "pnpm-lock.yaml", "pnpm install --lockfile-only", (names) => ({
      ...workspace(names),
      "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
    })),
  ),
  npm({ yarn: "1" }, "yarn.lock", "yarn install"),
  npm({ yarn: "4" }, "yarn.lock", "yarn install --no-immutable"),
  npm({ bun: "*" }, "bun.lock", "bun install --lockfile-only"),
  npm({ deno: "*" }, "deno.lock", "deno install", (names) => ({
    "deno.json": JSON.stringify({
      imports: Object.fromEntries(names.map((name) => [name, `npm:${name}@^1.0.0`])),
    }),
  })),
  {
    tools: { python: "3.13", uv: "*" },
    kind: "python",
    path: "uv.lock",
    command: "uv lock",
    namesMirror: true,
    manifest: (names) => ({ "pyproject.toml": pyproject(names) }),
  },
  ...["1.8", "2"].map((poetry) => ({
    tools: { python: "3.13", poetry },
    kind: "python",
    path: "poetry.lock",
    command: "poetry lock",
    manifest: (names, { url }) => ({
      "pyproject.toml": `[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "ours"\nurl = "${url}/simple/"
[tool.poetry.dependencies]\npython = "^3.9"\n${names.map((name) => `${name} = "^1"\n`).join("")}`,
    }),
  })),
  {
    tools: { rust: "*" },
    kind: "cargo",
    path: "Cargo.lock",
    command: "cargo generate-lockfile",
    manifest: (names) => ({
      "Cargo.toml": `[package]\nname = "shop"\nversion = "1.0.0"\n[dependencies]\n${names.map((name) => `${name} = "1"\n`).join("")}`,
      "src/lib.rs": "",
    }),
  },
  {
    tools: { go: "*" },
    kind: "go",
    path: "go.sum",
    command: "go mod tidy",
    // Here the manifest decides the versions.
    manifest(names) {
      const money = names.includes("prices") ? "1.1.0" : "1.0.0";
      const lines = [
        ...names.map((name) => `${name} v1.0.0`),
        `money v${money} // indirect`,
        ...(names.length > 2 ? ["shared v1.0.0 // indirect"] : []),
      ];
      return {
        "go.mod": `module shop\n\ngo 1.21\n\nrequire (\n${lines.map((line) => `\texample.com/${line}\n`).join("")})\n`,
        "shop.go": `package shop\n${names.map((name) => `import _ "example.com/${name}"\n`).join("")}`,
      };
    },
  },
];

test.for(CASES.map((one) => [one.path, Object.entries(one.tools).at(-1).join(" "), one]))(
  "%s is locked again by %s with both sides' versions, and never names a mirror",
  { timeout: 900_000 },
  async ([path, , one]) => {
    const registry = await startRegistry(one.kind);
    const environment = await provideTools(one.tools);
    const worker = { sandbox: await openBareWorker({ HOME: registry.home }), environment };
    const { ancestor, plain, bumped, wanted, files } = await lockBranches(worker, registry, one);
    expect(wanted).toContain("1.1.0");
    for (const [older, newer] of [
      [plain, bumped],
      [bumped, plain],
    ]) {
      const { text, log } = await lockAgain(worker, files, path, { ancestor, older, newer });
      assert.isDefined(text, log);
      expect(text).toBe(wanted);
    }

    const mirror = await startRegistry(one.kind);
    for (const [name, body] of registry.served)
      mirror.served.set(name, typeof body === "string" ? body.replaceAll(registry.url, mirror.url) : body);
    const allow = [new URL(registry.url).host];
    const behindMirror = { sandbox: await openBareWorker({ HOME: mirror.home }, { allow }), environment };
    const { text, log } = await lockAgain(behindMirror, files, path, {
      ancestor,
      older: plain,
      newer: bumped,
    });
    assert.strictEqual(text, one.namesMirror ? undefined : wanted, log);
    expect(log.includes("a registry mirror")).toBe(one.namesMirror === true);
  },
);
