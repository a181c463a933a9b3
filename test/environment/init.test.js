import { afterAll, expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { pinnedHarness, startScriptedModel } from "../support/model.js";

const INHERITED = "harness: claude\nbudget: { run: 3 }\n";
const WORKS = "services: { redis: { port: 6400 } }\nverify: node --test\n";
const TEST = `require("node:test")("connects", (_, done) => {
  require("node:net").connect(6400, "127.0.0.1", done).on("error", done).resume().end();
});
`;
const CONFIGS = [`${INHERITED}verify: node --test\n`, `harness: claude\n${WORKS}`, INHERITED + WORKS];

const prompts = [];
const model = await startScriptedModel(({ step, body, lastUserText }) => {
  if (step > 0) return { text: `This is config ${prompts.length}.` };
  const config = CONFIGS[prompts.push(body.system.map(({ text }) => text).join("\n") + lastUserText) - 1];
  const command = `mkdir -p .github; cat > .github/coppice.yml <<'END'\n${config}END`;
  return { tool: "Bash", input: { command } };
});
afterAll(() => model.close());

const test = testWith({
  config: { harnesses: { claude: pinnedHarness("claude") }, tools: { install: false } },
  env: model.anthropic,
});

test("Claude Code gets back a config that fails and one that loses the owner's budget, and the third gets a PR", async ({
  newRepo,
}) => {
  const notToCopy = "delegation: { from: [maintainer/other] }\ntools: { deno: 2 }\nverify: deno test\n";
  await newRepo({ name: ".github", config: INHERITED + notToCopy });
  const repo = await newRepo({
    config: null,
    files: { "sum.test.js": TEST },
  });
  const issue = await repo.openIssue("Set up");
  await issue.comment("/init");

  const pull = await issue.pull();
  expect(prompts).toEqual([
    expect.stringMatching(/replaces it whole[^]*budget: \{ run: 3 \}[^]*This project needs deno/),
    expect.stringMatching(/`node --test` ended with 1 failed test[^]*ECONNREFUSED/),
    expect.stringMatching(/as the repository inherits them from maintainer\/\.github\S*: budget\./),
  ]);
  expect(await pull.files()).toEqual([".github/coppice.yml"]);
  expect(await pull.file(".github/coppice.yml")).toBe(CONFIGS[2]);
  expect((await pull.get()).body.match(/This is config \d/g)).toEqual(["This is config 3"]);
  expect(await issue.reaches("in-review")).toContain("`/accept 1-a` there accepts it");
  const keys = await repo.testbed.withRedis((redis) => redis.keys("coppice:cache:*"));
  expect(keys.filter((key) => /:(results|outcomes):/.test(key))).toEqual([]);
});
