import { expect } from "vitest";
import { standaloneTest as test } from "../../support/fixtures.js";
import { useReleasedApp } from "../../support/released-app.js";
import { SHORT_TIMERS } from "../../support/testbed.js";
import { agentReview, listAgentReviews, openPersonsPull } from "./reviews.js";

test("with polling, a crash as a review is posted repeats neither it nor its turn, and a merge ends the next", async ({
  newTestbed,
}) => {
  const testbed = await newTestbed({ poll: "300ms", config: { timers: SHORT_TIMERS } });
  useReleasedApp(testbed.github);
  const coppice = await testbed.start();
  const repo = await testbed.repository();
  const pull = await openPersonsPull(repo, { "rows.txt": "one\n" });
  const restore = testbed.github.intercept(async ({ method, path }, next) => {
    const reply = await next();
    if (method === "POST" && path.endsWith("/reviews")) {
      restore();
      await coppice.stop("SIGKILL");
    }
    return reply;
  });

  await pull.comment("/review");
  await (await repo.turn()).finish("### rows.txt:1\nAdd a second row.");
  expect((await agentReview(repo, pull)).findings).toHaveLength(1);
  await coppice.ended;
  await testbed.start();
  await testbed.idle();
  expect(await listAgentReviews(repo, pull)).toHaveLength(1);
  expect(repo.turns()).toHaveLength(1);

  await pull.comment("/review");
  const next = await repo.turn();
  await pull.merge();
  await next.ended;
  await testbed.idle();
  expect(await listAgentReviews(repo, pull)).toHaveLength(1);
  expect(await pull.unread()).toEqual([]);
});
