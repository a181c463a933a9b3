import { readFileSync } from "node:fs";
import Ajv from "ajv";
import addFormats from "ajv-formats";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { ConfigError } from "../../src/text/errors.ts";
import { parseConfig } from "../../src/config/read/parse.ts";
import { repositoryFileSchema } from "../../src/config/schema/repository.ts";
import { serverSchema } from "../../src/config/schema/server.ts";

const readSchema = (name) =>
  JSON.parse(readFileSync(new URL(`../../schema/${name}.schema.json`, import.meta.url), "utf8"));

const REPOSITORY = {
  good: [
    "",
    "# only a comment",
    "x-tests: &tests npm test\n.other: 1\nverify: *tests",
    "budget: { run: $5, issue: 20 USD, day: '$1,500', tokens: { run: 500K, day: 10 million } }",
    "budget: { run: 2.5 }\nconcurrency: '4'\nbare-commands: No",
    "autofix:\nfallback:\nenv:",
    "verify: [npm test, npm run lint]\nharness: claude@work\nfallback: [codex:gpt-5.5]",
    "tools: { node: 24, python: 3.10, go: stable }\nservices: none",
    "tools:\nservices: { redis: 7-alpine, mysql: { port: '3307', password: 1234, root-password: x } }",
    "env: { NODE_ENV: test, Port: 3000, ci: true }",
    "together: { deadline: 1H 30min, max-runs: '1,000' }\npush: { max-file-size: 10 MiB, protected: [] }",
    "pull-requests: { labels: 'one, two', reviewers: [org/team] }\ncommits: { author: Bot <bot@example.com> }",
    "schedules: { weekly: { cron: 0 9 * * mon, task: Tidy up, notify: '@Maintainer' } }",
  ],
  bad: [
    "verfy: x",
    "label:",
    "- a list",
    "budget: { run: €5 }",
    "budget: { run: '2,50' }",
    "budget: { run: 0 }",
    "budget: { x-run: 1 }",
    "concurrency: many",
    "concurrency: 0",
    "bare-commands: maybe",
    "together: { deadline: 30 }",
    "together: { deadline: 2 months }",
    "push: { max-file-size: ten }",
    "push:\n  protected:",
    "land: { method: fast }",
    "tools: { nodejs: 24 }",
    "services: [postgres]",
    "services: { postgres: { image: x } }",
    "env: { 1ST: x }",
    "schedules: { weekly: { cron: 0 9 * * mon } }",
    "schedules:\n  weekly:",
  ],
};
const SERVER = {
  good: [
    "",
    "limits: { run: 2 hours, cache: 1.5 gigabytes }\nnetwork:",
    "harnesses: { claude: { type: claude, accounts: { work: { key: WORK_KEY } } }, mine: { type: acp, command: [x] } }",
    "mcp: { Docs: { command: [serve] }, tracker: { url: 'https://mcp.example.com/mcp' } }",
    "prices: { 'local-*': { input: 0, output: $0.5 } }",
  ],
  bad: [
    "sandbox: docker",
    "harnesses: { mine: { type: acp } }",
    "harnesses: { claude: { type: claude, modle: x } }",
    "mcp: { coppice: { command: [serve] } }",
    "mounts: [relative/path]",
    "limits: { run: 1h30 }",
    "signing: { key: /key }",
  ],
};

describe.each([
  ["coppice", repositoryFileSchema, REPOSITORY],
  ["server", serverSchema, SERVER],
])("%s.schema.json agrees with the parser", (name, schema, { good, bad }) => {
  const validate = addFormats(new Ajv({ allowUnionTypes: true })).compile(readSchema(name));

  test.each(good)("both take %j", (text) => {
    expect(validate(parse(text)) || validate.errors).toBe(true);
    expect(() => parseConfig(schema, text, name)).not.toThrow();
  });

  test.each(bad)("both refuse %j", (text) => {
    expect(validate(parse(text))).toBe(false);
    expect(() => parseConfig(schema, text, name)).toThrow(ConfigError);
  });
});

test("defaults are given as they are written, and none depends on this machine", () => {
  const { concurrency, limits } = readSchema("server").properties;
  expect(limits.properties.run.default).toBe("1h");
  expect(readSchema("coppice").properties.budget.properties.run.default).toBe(5);
  expect(concurrency).not.toHaveProperty("default");
  expect(concurrency.description).toContain("Default: one for each GB");
});
