import { afterAll, expect } from "vitest";
import { testWith } from "../../support/fixtures.js";
import { pinnedHarness, startScriptedModel } from "../../support/model.js";
import { readAnswers } from "../../support/reviewer.js";
import { agentReview, waitUntilAsked } from "./reviews.js";

const sum = (body) => ({ shell: `echo 'module.exports = (a, b) => ${body};' > sum.js` });

function asAuthor({ lastUserText, step }) {
  const id = /sum\.js, line 1\D+(\d+)/.exec(lastUserText)?.[1];
  const answer = { id: Number(id), changed: true, answer: "It adds now." };
  const steps = id
    ? [sum("a + b"), { mcp: { server: "coppice", tool: "answer_comment", input: answer } }]
    : [sum("a * b")];
  return steps[step] ?? { text: "Added `sum`." };
}

function asReviewer({ step, lastToolResult }) {
  if (step === 0) return { shell: `touch scratch; node -p '"It gives " + require("./sum.js")(20, 3)'` };
  return { text: `I ran it.\n\n### sum.js:1\n${/It gives \d+/.exec(lastToolResult)?.[0]} for 20 and 3.` };
}

const model = await startScriptedModel((request) =>
  request.api === "anthropic" ? asAuthor(request) : asReviewer(request),
);
afterAll(() => model.close());

const test = testWith({
  config: { harnesses: { claude: pinnedHarness("claude"), codex: pinnedHarness("codex") } },
  env: { ...model.anthropic, ...model.openai },
});

test("Codex runs Claude Code's change and finds its fault, and Claude Code fixes it before people are asked", async ({
  newRepo,
}) => {
  const repo = await newRepo({
    config: { harness: "claude", review: { harness: "codex" }, "pull-requests": { reviewers: ["triager"] } },
  });
  const issue = await repo.labelIssue("Add a function that sums two numbers");
  const pull = await issue.pull();

  const review = await agentReview(repo, pull);
  expect(review.state).toBe("COMMENTED");
  expect(review.body).toMatch(/`codex` reviewed commit[^]*I ran it\.[^]*Cost: (under )?\$\d/);
  expect(review.findings).toMatchObject([{ path: "sum.js", line: 1, body: "It gives 60 for 20 and 3." }]);
  const { text, tools } = model.requests.find(({ api }) => api === "openai");
  expect(text).toContain("Add a function that sums two numbers");
  expect(text).toContain("+module.exports = (a, b) => a * b;");
  expect(tools.join()).not.toContain("coppice");

  await waitUntilAsked(pull);
  await repo.testbed.idle();
  expect(await pull.files()).toEqual(["sum.js"]);
  expect(await pull.file("sum.js")).toContain("a + b");
  expect(Object.values((await readAnswers(repo, pull)).replies)).toEqual([
    expect.stringContaining("It adds now."),
  ]);
});
