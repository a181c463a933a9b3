import { expect } from "vitest";
import { test } from "../../support/fixtures.js";
import { openPersonPull } from "../../together/batches.js";
import { getConfigChecks, GOOD, getFileListings, PATH } from "../pull-fixtures.js";

test("once a person changes the config on Coppice's PR, Coppice's pushes are checked too", async ({
  repo,
  testbed,
}) => {
  const { pull } = await repo.openAgentPull();
  const head = await pull.push({ [PATH]: `${GOOD}concurrency: 2\n` });
  expect(await pull.check("config")).toMatchObject({ conclusion: "success", head_sha: head });
  await testbed.idle();
  await pull.comment("/agent Add a farewell");
  await (await repo.turn()).does("echo bye > farewell.txt", "Added a farewell.");
  expect(await pull.reply()).toContain("Run 2 pushed");
  await expect.poll(() => getConfigChecks(repo).length).toBe(2);
  expect(getConfigChecks(repo)[1].head_sha).toBe(await pull.head());
});

test("another PR costs one read, however long it is, and gets no check", async ({ repo, testbed }) => {
  const files = Array.from({ length: 101 }, (_, index) => [`src/${index}.txt`, ""]);
  await openPersonPull(repo, "other", { ...Object.fromEntries(files), "coppice.yml": "not: ours\n" });
  await testbed.idle();
  expect([getFileListings(repo).length, getConfigChecks(repo)]).toEqual([1, []]);
});

test("an agent's change is checked where the config is not protected", async ({ newRepo }) => {
  const repo = await newRepo({ config: { push: { protected: [] } } });
  const { pull } = await repo.openAgentPull("Tune", `echo 'concurrency: 0' >> ${PATH}`);
  expect(await pull.check("config")).toMatchObject({ conclusion: "failure" });
});
