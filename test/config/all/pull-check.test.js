import { expect } from "vitest";
import { test } from "../../support/fixtures.js";
import { personsPull } from "../../together/batches.js";
import { checksOf, GOOD, listingsOf, PATH } from "../pull-fixtures.js";

test("once a person changes the config on Coppice's PR, Coppice's pushes are checked too", async ({
  repo,
  world,
}) => {
  const { pull } = await repo.reviewable();
  const head = await pull.push({ [PATH]: `${GOOD}concurrency: 2\n` });
  expect(await pull.check("config")).toMatchObject({ conclusion: "success", head_sha: head });
  await world.quiet();
  await pull.comment("/agent Add a farewell");
  await (await repo.turn()).does("echo bye > farewell.txt", "Added a farewell.");
  expect(await pull.reply()).toContain("Run 2 pushed");
  await expect.poll(() => checksOf(repo).length).toBe(2);
  expect(checksOf(repo)[1].head_sha).toBe(await pull.head());
});

test("another PR costs one read, however long it is, and gets no check", async ({ repo, world }) => {
  const files = Array.from({ length: 101 }, (_, index) => [`src/${index}.txt`, ""]);
  await personsPull(repo, "other", { ...Object.fromEntries(files), "coppice.yml": "not: ours\n" });
  await world.quiet();
  expect([listingsOf(repo).length, checksOf(repo)]).toEqual([1, []]);
});

test("an agent's change is checked where the config is not protected", async ({ newRepo }) => {
  const repo = await newRepo({ config: { push: { protected: [] } } });
  const { pull } = await repo.reviewable("Tune", `echo 'concurrency: 0' >> ${PATH}`);
  expect(await pull.check("config")).toMatchObject({ conclusion: "failure" });
});
