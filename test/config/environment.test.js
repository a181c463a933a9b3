import { expect, test } from "vitest";
import { parseRepositoryConfig } from "../../src/config/read/repository-file.ts";
import { storedConfigSchema } from "../../src/config/schema/repository.ts";
import { normalizeVersion } from "../../src/config/schema/versions.ts";

const parse = (text) => parseRepositoryConfig([{ name: ".github/coppice.yml", text }]);

test("tools and services are read as they were typed, and read back once they are stored", () => {
  const { config } = parse(`
x-versions: &versions { python: 3.10 }
tools: { <<: *versions, node: v20, go: 1.20, java: 1.8, rust: stable }
services:
  postgres: 16-alpine
  redis: {}
  mysql: { version: 8.0, port: "3307", user: app, password: 0123, database: 2024, root-password: 1e3 }`);
  expect(config.tools).toEqual({ python: "3.10", node: "20", go: "1.20", java: "8", rust: "latest" });
  expect(config.services).toEqual({
    postgres: { version: "16" },
    redis: { version: "*" },
    mysql: {
      version: "8.0",
      port: 3307,
      user: "app",
      password: "0123",
      database: "2024",
      rootPassword: "1e3",
    },
  });
  expect(storedConfigSchema.parse(JSON.parse(JSON.stringify(config)))).toEqual(config);
});

test.each(["none", "{}"])("`services: %s` means none", (value) => {
  expect(parse(`services: ${value}`).config.services).toEqual({});
});

test.each([
  ["tools: { nodejs: 24 }", "`tools.nodejs` is not a known key. Did you mean `node`?"],
  ["tools: { golang: 1.22 }", "Did you mean `go`?"],
  ["services: { postgresql: 16 }", "Did you mean `postgres`?"],
  ["services: { mongo: 7 }", "Use `postgres`, `redis` or `mysql`."],
  ["tools: { node: newest }", "`tools.node` must be a version, such as"],
  ["tools: { node: [20, 22] }", "not a list."],
  ["tools:\n  node: >=18", "Put it in quotes."],
  ["services: [postgres]", "must be `none`, or names with their versions"],
  ["services:", "has no value. Set it to `none`"],
  ["services: { postgres: { port: 70000 } }", "`services.postgres.port` must be at most 65535"],
  ["services:\n  postgres:\n    user:\n    port: 1", "`services.postgres.user` has no value."],
  ["services: { postgres: { user: a b } }", "`services.postgres.user` must be a name"],
])("%j is refused", (text, problem) => {
  expect(parse(text).problems).toEqual([expect.stringContaining(problem)]);
});

const VERSIONS = {
  20: [
    "20",
    " V20\r\n",
    "20.x",
    "20.X.X",
    "20.*",
    "lts/iron",
    "lts/Iron",
    "node@20",
    "２０",
    "20-bookworm-slim",
  ],
  3.12: ["3.12", "==3.12.*", "python-3.12", "3.12-dev", "3.12t", "3.12rc1"],
  "1.22.3": ["go1.22.3", "=1.22.3", "1.22.3+sha512.0f", "ruby-1.22.3-p100"],
  "21.0.2": ["21.0.2-tem", "temurin-21.0.2+13.0.LTS", "corretto-21.0.2.13.1"],
  "4.0.0-rc.1": ["4.0.0-rc.1"],
  ">=3.9 <4": [">=3.9,<4", ">= 3.9, != 3.9.1, < 4"],
  ">=18": [">=18", ">= v18", "18+"],
  "^3.10": ["~=3.10", "~> 3.10"],
  "~3.10.2": ["~=3.10.2"],
  "^18 || >=20": ["^18 || >=20"],
  lts: ["lts", "LTS/*", "lts/unborn"],
  latest: ["latest", "stable", "node", "alpine"],
  "*": ["*", "any"],
};

test.each(Object.entries(VERSIONS))("ways to write the version %s", (version, ways) => {
  expect(ways.map((way) => normalizeVersion(way))).toEqual(ways.map(() => version));
});

test("what is no version gives none", () => {
  const texts = [
    "",
    "nightly",
    "system",
    "pypy3.10",
    "3,12",
    "-20",
    "../20",
    "20; id",
    "20 or 22",
    "1".repeat(300),
  ];
  expect(texts.filter((text) => normalizeVersion(text) !== undefined)).toEqual([]);
});
