import { expect } from "vitest";
import { verdictOn } from "../../src/handlers/config-verdict.ts";
import { test } from "../support/fixtures.js";
import { personsPull } from "../together/members.js";

const PATH = ".github/coppice.yml";
const GOOD = "verify: test ! -e broken\ntogether: { enabled: false }\n";

/** What Coppice has asked of GitHub in this repository. */
const askedOf = ({ world, name }) =>
  world.github.exchanges.filter(({ actor, path }) => actor === "coppice[bot]" && path.includes(`/${name}/`));
const checksOf = (repo) =>
  askedOf(repo)
    .filter(({ requestBody }) => requestBody?.name === "coppice / config")
    .map(({ requestBody }) => requestBody);
const listingsOf = (repo) => askedOf(repo).filter(({ path }) => /pulls\/\d+\/files$/.test(path));

test("a PR that changes the config gets one check for each head, with mistakes on their lines", async ({
  repo,
  world,
}) => {
  const pull = await personsPull(repo, "tune", { [PATH]: "label: robot\n\nverfy: npm test\n" });
  expect(await pull.check("config")).toMatchObject({
    conclusion: "failure",
    output: { title: "The config has 1 mistake" },
  });
  const opened = world.github.deliveries.findLast(
    ({ event, payload }) => event === "pull_request" && payload.repository.id === repo.id,
  );
  await world.github.redeliver({ ...opened, id: `${opened.id}-again` });
  await world.quiet();
  const message = "`verfy` is not a known key. Did you mean `verify`?";
  expect(checksOf(repo)).toMatchObject([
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

test("another PR costs one read, however long it is, and gets no check", async ({ repo, world }) => {
  const files = Array.from({ length: 101 }, (_, index) => [`src/${index}.txt`, ""]);
  await personsPull(repo, "other", { ...Object.fromEntries(files), "coppice.yml": "not: ours\n" });
  await world.quiet();
  expect([listingsOf(repo).length, checksOf(repo)]).toEqual([1, []]);
});

test("Coppice's own PR costs nothing, until a person changes the config on it", async ({ repo, world }) => {
  const { pull } = await repo.reviewable();
  await world.quiet();
  expect(listingsOf(repo)).toEqual([]);

  const head = await pull.push({ [PATH]: `${GOOD}concurrency: 2\n` });
  expect(await pull.check("config")).toMatchObject({ conclusion: "success", head_sha: head });
  await world.quiet();
  await pull.comment("/agent Add a farewell");
  await (await repo.turn()).does("echo bye > farewell.txt", "Added a farewell.");
  expect(await pull.reply()).toContain("Run 2 pushed");
  await expect.poll(() => checksOf(repo).length).toBe(2);
  expect(checksOf(repo)[1].head_sha).toBe(await pull.head());
});

test("an agent's change is checked where the config is not protected", async ({ newRepo }) => {
  const repo = await newRepo({ config: { push: { protected: [] } } });
  const { pull } = await repo.reviewable("Tune", `echo 'concurrency: 0' >> ${PATH}`);
  expect(await pull.check("config")).toMatchObject({ conclusion: "failure" });
});

test("the verdict stays within GitHub's limits, whatever the file", () => {
  const verdict = (text) => verdictOn([{ name: PATH, text }]);
  const { output } = verdict(
    Array.from({ length: 60 }, (_, index) => `${"語".repeat(200)}${index}: 1`).join("\n"),
  );
  expect([output.title, output.annotations.length]).toEqual(["The config has 60 mistakes", 50]);
  expect(Buffer.byteLength(output.summary)).toBeLessThan(65_535);
  expect(verdict("#".repeat(40_000)).conclusion).toBe("neutral");
  expect(verdict(undefined).output.annotations).toMatchObject([{ start_line: 1 }]);
  expect(verdict("[".repeat(10_000)).conclusion).toBe("failure");
  expect(verdictOn([]).conclusion).toBe("success");
});
