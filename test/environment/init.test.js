import { afterAll, expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { pinnedHarness, startScriptedModel } from "../support/model.js";

const INHERITED = "harness: claude\nbudget: { run: 3 }\n";
const WORKS = "setup: touch built.js\nverify: node --test\n";
const CONFIGS = [`${INHERITED}verify: node --test\n`, `harness: claude\n${WORKS}`, INHERITED + WORKS];

const prompts = [];
const model = await startScriptedModel(({ step, lastUserText }) => {
  if (step > 0) return { text: `This is config ${prompts.length}.` };
  const config = CONFIGS[prompts.push(lastUserText) - 1];
  const command = `mkdir -p .github; cat > .github/coppice.yml <<'END'\n${config}END`;
  return { tool: "Bash", input: { command } };
});
afterAll(() => model.close());

const test = testWith({ config: { harnesses: { claude: pinnedHarness("claude") } }, env: model.anthropic });

test("Claude Code gets back a config that fails and one that loses the owner's budget, and the third gets a PR", async ({
  newRepo,
}) => {
  await newRepo({ name: ".github", config: `${INHERITED}delegation: { from: [maintainer/other] }\n` });
  const repo = await newRepo({
    config: null,
    files: { "sum.test.js": `require("node:test")("adds", () => require("./built.js"));\n` },
  });
  const issue = await repo.openIssue("Set up");
  await issue.comment("/init");

  const pull = await issue.pull();
  expect(prompts).toEqual([
    expect.stringMatching(/replaces it whole[^]*budget: \{ run: 3 \}[^]*No test command is detected/),
    expect.stringMatching(/`node --test` ended with 1 failed test[^]*Cannot find module '\.\/built\.js'/),
    expect.stringMatching(/as the repository inherits them from maintainer\/\.github\S*: budget\./),
  ]);
  expect(await pull.files()).toEqual([".github/coppice.yml"]);
  expect(await pull.file(".github/coppice.yml")).toBe(CONFIGS[2]);
  expect((await pull.get()).body.match(/This is config \d/g)).toEqual(["This is config 3"]);
  expect(await issue.reaches("in-review")).toContain("`/accept` there accepts it");
});
