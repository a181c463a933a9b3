import { expect } from "vitest";
import { buildConfigReport } from "../../src/handlers/webhooks/proposed-config.ts";
import { test } from "../support/fixtures.js";
import { openPersonPull } from "../together/batches.js";
import { getConfigChecks, GOOD, getFileListings, PATH } from "./pull-fixtures.js";

test("a PR that changes the config gets one check for each head, with mistakes on their lines", async ({
  repo,
  testbed,
}) => {
  const pull = await openPersonPull(repo, "tune", { [PATH]: "label: robot\n\nverfy: npm test\n" });
  expect(await pull.check("config")).toMatchObject({
    conclusion: "failure",
    output: { title: "The config has 1 mistake" },
  });
  const opened = testbed.github.deliveries.findLast(
    ({ event, payload }) => event === "pull_request" && payload.repository.id === repo.id,
  );
  await testbed.github.redeliver({ ...opened, id: `${opened.id}-again` });
  await testbed.idle();
  const message = "`verfy` is not a known key. Did you mean `verify`?";
  expect(getConfigChecks(repo)).toMatchObject([
    { output: { annotations: [{ path: PATH, start_line: 3, message }] } },
  ]);

  await pull.push({ ".github/coppice.yaml": GOOD });
  expect((await pull.check("config")).output.summary).toContain("exist side by side");
  await pull.push({ [PATH]: null });
  expect(await pull.check("config")).toMatchObject({ conclusion: "success" });
});

test("a fork's config is checked, and its text stays text", async ({ repo }) => {
  const { repos, pulls } = repo.as("stranger").rest;
  const file = { ...repo.at, owner: "stranger", path: PATH };
  await repos.createFork(repo.at);
  const { sha } = (await repos.getContent(file)).data;
  await repos.createOrUpdateFileContents({
    ...file,
    sha,
    message: "Tune",
    content: btoa('"```\\n<img src=x>": 1\n'),
  });
  const { data } = await pulls.create({ ...repo.at, title: "Tune", head: "stranger:main", base: "main" });
  const { conclusion, output } = await repo.pull(data.number).check("config");
  expect(conclusion).toBe("failure");
  expect(output.summary).toMatch(/^```\n[^\n]*img src=x[^\n]*\n```\n\n[^<]*$/);
});

test("the report stays within GitHub's limits, and a stranger's long file is not parsed", async () => {
  const verdict = (text, writer = true) => buildConfigReport([{ name: PATH, text }], async () => writer);
  const keys = Array.from({ length: 60 }, (_, index) => `${"語".repeat(200)}${index}: 1`).join("\n");
  const { output } = await verdict(keys);
  expect([output.title, output.annotations.length]).toEqual(["The config has 60 mistakes", 50]);
  expect(Buffer.byteLength(output.summary)).toBeLessThan(65_535);
  expect(await verdict(keys, false)).toMatchObject({ conclusion: "neutral" });
  expect((await verdict(undefined)).output.annotations).toMatchObject([{ start_line: 1 }]);
  expect(await buildConfigReport([])).toMatchObject({ conclusion: "success" });
});

test("Coppice's own PR costs no request until a person changes its config, and is then checked on each push", async ({
  repo,
  testbed,
}) => {
  const { pull } = await repo.openAgentPull();
  await testbed.idle();
  expect(getFileListings(repo)).toEqual([]);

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
