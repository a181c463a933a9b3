import { expect } from "vitest";
import { testWith } from "../../support/fixtures.js";
import {
  answerComment,
  expectIdleInState,
  finishAndPush,
  giveCommand,
  readAnswers,
} from "../../support/reviewer.js";

const test = testWith({ poll: "300ms" });
const at = (line, body) => ({ path: "greeting.txt", line, body });

test("with no webhook, a hint, a review with mentions and a comment with one each take effect once", async ({
  repo,
}) => {
  const { issue, pull } = await repo.openAgentPull("Count", "seq 3 > greeting.txt");
  await pull.review({ event: "COMMENT", body: "Please count on." });
  expect(await pull.reply()).toContain("unless it mentions `@coppice`");

  const comments = [at(1, "@coppice start at zero."), at(2, "Spell it out, @coppice.")];
  await pull.review({ event: "REQUEST_CHANGES", comments });
  const turn = await issue.turn();
  await answerComment(turn, "start at zero", "It starts at zero.");
  await answerComment(turn, "Spell it out", "Numbers are clearer.", { changed: false });
  await finishAndPush(repo, pull, turn, "seq 0 3 > greeting.txt");
  expect(Object.keys((await readAnswers(repo, pull)).replies)).toEqual(comments.map(({ body }) => body));
  await expectIdleInState(repo, pull);

  await giveCommand(pull, "Now stop at five, @coppice");
  expect((await issue.turn()).prompt).toContain("Now stop at five");
});
