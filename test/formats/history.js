import { stringify } from "yaml";
import { until } from "../support/until.js";

/** Gives a running Coppice a merged thread, one in review, one stopped with work that is not pushed, and a schedule. */
export async function makeHistory(testbed) {
  const repo = await testbed.repository({
    config: stringify({
      verify: "test ! -e broken",
      together: { enabled: false },
      schedules: { leap: { cron: "0 9 29 2 *", task: "Update the calendar." } },
    }),
  });
  const merged = await repo.openAgentPull("Add a greeting");
  await merged.pull.merge();
  await merged.issue.reaches("settled");
  await repo.openAgentPull("Add a farewell", "echo goodbye > farewell.txt");
  const stopped = await repo.labelIssue("Write a poem");
  const turn = await stopped.turn();
  await turn.sh(
    "echo roses > poem.txt && git add . && git commit -qm 'Begin the poem' && echo violets >> poem.txt",
  );
  await turn.print("Two lines so far.");
  await stopped.comment("/stop");
  await stopped.shows("It was stopped by maintainer");
  await until("the schedule", () =>
    testbed.withRedis(async (redis) =>
      (await redis.hget(`coppice:repository:${repo.id}/0`, "json"))?.includes("leap"),
    ),
  );
  await testbed.idle();
  return { repo, stopped };
}
