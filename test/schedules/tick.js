import { until } from "../support/until.js";

/** Half a year away, so that no tick comes by itself. */
export const FAR_CRON = `0 9 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;

/** Changes the stored schedules of a repository. `more` adds commands to the same write. */
export function editScheduling({ testbed, id }, edit, more = (write) => write) {
  const document = `coppice:repository:${id}/0`;
  return testbed.withRedis(async (redis) => {
    // Coppice may write the document meanwhile.
    for (let isSaved = false; !isSaved;) {
      await redis.watch(document);
      const stored = JSON.parse(await redis.hget(document, "json"));
      edit(stored.scheduling);
      const write = redis
        .multi()
        .hset(document, "json", JSON.stringify(stored))
        .hincrby(document, "revision", 1);
      isSaved = (await more(write).exec()) !== null;
    }
  });
}

/** Makes a tick due a week ago, in the document and in the outbox, and waits until it has been served. */
export async function tick(repo, name, justBefore = () => {}, due = Date.now() - 7 * 24 * 3600_000) {
  const { testbed, id } = repo;
  const effect = `${id}/0/tick/${name}`;
  await testbed.idle();
  justBefore();
  await editScheduling(
    repo,
    ({ schedules, digest }) => ([...schedules, digest].find((timer) => timer?.name === name).next = due),
    (write) => write.hset(`coppice:effect:${effect}`, "at", due).zadd("coppice:due", due, effect),
  );
  await testbed.withRedis((redis) =>
    until("the tick", async () => (await redis.hget(`coppice:effect:${effect}`, "at")) !== `${due}`),
  );
}
