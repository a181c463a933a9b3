import { expect } from "vitest";

/** Waits until Coppice has been told `times` more times that a merged PR is open. */
export async function readsAsOpen(repo, pull, times) {
  const { exchanges } = repo.testbed.github;
  const from = exchanges.length;
  const isStale = ({ path, actor }) =>
    path === `/repos/${repo.name}/pulls/${pull.number}` && actor === "coppice[bot]";
  await expect.poll(() => exchanges.slice(from).filter(isStale).length).toBeGreaterThanOrEqual(times);
}

/** Waits until a landing has noticed a merge that GitHub does not show yet. */
export async function doubtsMerge({ id, testbed }) {
  const read = () => testbed.withRedis((redis) => redis.hget(`coppice:repository:${id}/0`, "json"));
  await expect.poll(read).toContain('"is":"merging"');
}
