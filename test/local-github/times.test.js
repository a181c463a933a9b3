import { afterEach, expect, vi } from "vitest";
import { test } from "./fixtures.js";

afterEach(() => vi.useRealTimers());

/** Stops the clock a minute from now, and gives that time as GitHub writes it. */
function aMinuteLater() {
  vi.setSystemTime(Date.now() + 60_000);
  return new Date().toISOString().replace(/\.\d+Z$/, "Z");
}

test("`since` leaves out the issues and comments that have not changed since", async ({ as, shop }) => {
  const { head } = await shop.propose("eggs", { "eggs.txt": "6\n" });
  async function write(body) {
    await as.maintainer("POST issues", { title: body, body });
    await as.maintainer("POST issues/1/comments", { body });
    await as.maintainer("POST pulls/1/comments", { body, path: "eggs.txt", line: 1, commit_id: head.sha });
  }
  await write("Old");
  const since = aMinuteLater();
  await write("New");

  const list = async (path) => (await as.coppice(`GET ${path}?since=${since}`)).map(({ body }) => body);
  expect(await list("issues/1/comments")).toEqual(["New"]);
  expect(await list("pulls/1/comments")).toEqual(["New"]);
  // The comment made the pull request new as well.
  expect((await as.coppice(`GET issues?since=${since}`)).map(({ number }) => number)).toEqual([3, 1]);
});

test("a pull request says when its fork was last pushed to", async ({ as, shop }) => {
  const fork = await as.stranger("POST forks");
  const push = () => shop.git("push", shop.remote(as.stranger, fork.clone_url), "HEAD:refs/heads/eggs");
  await shop.commit({ "eggs.txt": "6\n" });
  await push();
  await as.stranger("POST pulls", { title: "Eggs", head: "stranger:eggs", base: "trunk" });

  const later = aMinuteLater();
  await shop.commit({ "eggs.txt": "12\n" });
  await push();
  const { head, base } = await as.coppice("GET pulls/1");
  expect(head.repo.pushed_at).toBe(later);
  expect(Date.parse(base.repo.pushed_at)).toBeLessThan(Date.parse(later));
});
