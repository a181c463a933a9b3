import { expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { expectIdleInState, finishAndPush } from "../support/reviewer.js";

const test = testWith({ poll: "300ms" });

test("with no webhook, Copilot's review is found under its other login, and starts one fix", async ({
  newRepo,
  testbed,
}) => {
  testbed.github.tokens.copilot = testbed.github.enableCopilot("maintainer");
  const repo = await newRepo({ config: { "review-bots": ["Copilot"] } });
  const { issue, pull } = await repo.openAgentPull();
  const comments = [{ path: "greeting.txt", line: 1, body: "Start with a capital." }];
  await pull.review({ as: "copilot", event: "COMMENT", comments });
  const turn = await issue.turn();
  expect(turn.prompt).toContain("Start with a capital.");
  await finishAndPush(repo, pull, turn, "echo Hello > greeting.txt");
  await expectIdleInState(repo, pull);
});
