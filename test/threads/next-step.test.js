import { expect, test } from "vitest";
import { NO_EVIDENCE } from "../../src/checks/verdict.ts";
import { explainReview } from "../../src/threads/wording/next-step.ts";
import { formatChecks } from "../../src/threads/wording/verdict.ts";

const steps = (result, more) => ({
  steps: [{ command: "test", result, log: "", tests: 1, seconds: 1, ...more }],
});
const passes = steps("passed");
const changesChecks = { evidence: { ...NO_EVIDENCE, checksChanged: ["Makefile"] } };
const explain = (verdict, more) =>
  explainReview({ pull: { number: 2 }, pushed: "head", stack: {}, checks: { verdict }, ...more });

test.for([
  ["fails", steps("failed"), "`/retry` has the agent fix that"],
  ["fails and weakens", { ...steps("failed"), ...changesChecks }, "`/retry` has the agent fix that"],
  ["weakens", { ...passes, ...changesChecks }, "`/accept` accepts that"],
  ["brings a config", { ...passes, ...changesChecks, replayed: true }, "Read #2. `/accept` there"],
  ["fails on the base", { ...steps("base-fails"), failedInCi: ["test"] }, "Fix the base"],
  ["lacks a program", steps("base-fails", { log: "sh: 1: bun: not found" }), "`/init`"],
  ["has no test command", { steps: [], unverified: "undetected" }, "`/init`"],
  ["has no checks", { steps: [], unverified: "none" }, "try #2 yourself"],
  ["waits for CI", { steps: [], unverified: "ci" }, "waits for the CI of #2"],
  ["ran no test", steps("passed", { tests: 0 }), "No test ran on #2"],
  ["fails in CI", { ...passes, failedInCi: ["lint"] }, "CI fails: `lint`"],
])("the status of a PR that %s does not say to merge it", ([, verdict, advice]) => {
  expect(explain(verdict)).toContain(advice);
  expect(explain(verdict)).not.toContain("to finish");
});

test("a base that fails only the detected checks may be sound, so `/init` is offered", () => {
  const verdict = steps("base-fails");
  expect(explain(verdict)).not.toContain("`/init`");
  expect(explain(verdict, { checks: { verdict, detected: { verify: ["test"] } } })).toContain("`/init`");

  const whole = { ...verdict, commit: "a", tree: "b", base: "c" };
  expect(formatChecks(whole, { "bare-commands": false })).toContain("comment `/coppice init`");
  expect(formatChecks(whole, { verify: "test" })).toContain("is the base's failure");
});

test("a PR that passes is to be merged, unless it is a draft or its batch objects", () => {
  expect(explain(passes)).toContain("Merge #2 to finish");
  expect(explain(passes, { pull: { number: 2, draft: true } })).toContain(
    "Mark #2 ready for review and merge",
  );
  expect(explain(passes, { batchStatus: { head: "head", kind: "conflicts" } })).toBe(
    "Checks pass. But it conflicts with its base or another open PR. The description of #2 says what to do.",
  );
  expect(explain(passes, { batchStatus: { head: "older", kind: "fails" } })).toContain("Merge #2");
});

test("a stacked PR is not to be merged with GitHub's button, which would merge it into its parent", () => {
  const stacked = explain(passes, { stack: { parent: 1 } });
  expect(stacked).toContain("#2 is stacked on #1");
  expect(stacked).toContain("`/land` to merge them in order");
  expect(stacked).not.toContain("Merge #2");
});
