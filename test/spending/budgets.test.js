import { afterAll, expect, onTestFinished } from "vitest";
import { testWith } from "../support/fixtures.js";
import { startScriptedModel, modelRequestCommand, PRICES } from "../support/model.js";

const agree = () => ({ text: "Yes." });
let reply = agree;
const model = await startScriptedModel((request) => reply(request));
afterAll(() => model.close());

const test = testWith({
  fakeAgents: { first: { api: "anthropic" } },
  config: { prices: PRICES, limits: { requests: 2 }, timers: { retry: "100ms" } },
  env: model.anthropic,
});

test("an issue's budget stops all of its threads, keeps their work, and /budget lets them go on", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { budget: { issue: 3 } } });
  const issue = await repo.labelIssue("Spend");
  const first = await issue.turn();
  await first.sh(`echo half > a.txt; ${modelRequestCommand("expensive")}`);
  await issue.ask("/fork");
  const second = await issue.turn("b");
  const before = model.requests.length;
  await second.attempt(modelRequestCommand("expensive", 20));
  expect(await issue.reply()).toBe(
    "@maintainer Thread `1-b` needs you. This issue has used its budget of $3.00. The work is kept.\n\n`/budget issue $6` raises it and goes on.",
  );
  // $2 were left, and a second request may be in flight beside the one that spends the last of them.
  const served = model.requests.length - before;
  expect([2, 3]).toContain(served);

  await first.attempt(modelRequestCommand("expensive"));
  expect(await issue.reply()).toContain("Thread `1-a` needs you. This issue has used its budget");
  expect(model.requests.length - before).toBe(served);
  expect(await issue.shows(`Cost: $${served + 1}.00.`)).toMatch(/of agent time in .* elapsed/);
  await issue.comment("/resume 1-a");
  expect([await issue.reply(), await issue.reply()]).toEqual([
    "Resumed `1-a`.",
    expect.stringContaining("has used its budget"),
  ]);

  expect(await issue.ask("/budget 2")).toContain("is spent already");
  expect(await issue.ask("/budget $10", { as: "triager" })).toContain("Only people with write access");
  await issue.ask("/settle 1-b");
  expect(await issue.ask("/budget $10")).toBe("Set this issue's budget to $10.00. Resumed `1-a`.");
  await (await issue.turn("a")).does(`echo whole >> a.txt; ${modelRequestCommand("expensive")}`);
  expect(await (await issue.pull()).file("a.txt")).toBe("half\nwhole\n");
  const report = await issue.ask("/budget");
  expect(report).toContain("| Thread `1-a` | $2.00 | 2K in, 200 out |");
  expect(report).toMatch(new RegExp(`This issue \\| \\$${served + 2}\\.00 .* \\$10\\.00 and 20M tokens`));
  expect(report).toContain(`The repository in all | $${served + 2}.00`);
});

test("the day's budget stops every issue, also a model with no price, and one /budget frees them all", async ({
  newRepo,
}) => {
  // The budget starts again at midnight, UTC.
  await expect.poll(() => Date.now() % 86_400_000, { timeout: 120_000 }).toBeLessThan(86_400_000 - 90_000);
  const repo = await newRepo({ config: { budget: { tokens: { day: "1K" } } } });
  const [one, two] = [await repo.labelIssue("One"), await repo.labelIssue("Two")];
  const [first, second] = [await one.turn(), await two.turn()];
  await first.sh(modelRequestCommand("unknown"));
  await Promise.all([
    first.attempt(modelRequestCommand("unknown")),
    second.attempt(modelRequestCommand("unknown")),
  ]);
  for (const issue of [one, two]) expect(await issue.reply()).toContain("today's budget of 1K tokens");
  expect(await one.reaches("needs-you")).toContain("| Cost | 1.1K tokens unpriced |");

  expect(await two.ask("/budget 5000")).toContain("could be dollars or tokens");
  expect(await two.ask("/budget $500")).toContain("`/budget day 2K tokens` raises that");
  expect(await two.ask("/budget 5000 tokens")).toContain("budget for today to 5K tokens");
  for (const issue of [one, two]) await (await issue.turn()).sh(modelRequestCommand("unknown"));
  expect(await one.ask("/budget")).toContain("today (UTC) | 3.3K tokens unpriced");
});

test("threads on a limited account wait without sending a request, and a fallback takes over where there is one", async ({
  newRepo,
}) => {
  const [waiting, moving] = [
    await newRepo(),
    await newRepo({ config: { fallback: ["absent", "second:big"] } }),
  ];
  const reset = Date.UTC(new Date().getUTCFullYear(), new Date().getUTCMonth(), new Date().getUTCDate() + 3);
  reply = () => ({ limitedUntil: reset });
  onTestFinished(() => void (reply = agree));
  const one = await waiting.labelIssue("One");
  await (await one.turn()).attempt(`echo half > a.txt; ${modelRequestCommand("expensive")}`);
  const shown = `usage limit, and goes on at ${new Date(reset).toISOString().slice(0, 10)} 00:00 UTC. The provider said: “The account has reached its usage limit.”`;
  expect(await one.reaches("limited")).toContain(shown);
  const two = await waiting.labelIssue("Two");
  expect(await two.reaches("limited")).toContain(shown);
  for (const issue of [one, two]) expect(await issue.reply()).toMatch(/^@maintainer .* more than a day/);

  const three = await moving.labelIssue("Three");
  expect(await three.turn()).toMatchObject({ harness: "second", model: "big" });
  await three.shows(
    "| Harness | `second:big`, since `first` was at its usage limit (`The account has reached its usage limit.`) |",
  );

  reply = agree;
  await one.ask("/resume");
  expect(await (await one.turn()).sh(`${modelRequestCommand("expensive")}; cat a.txt`)).toBe("half");
});

test("a thread and a question wait out a short limit, and a refusal is posted as plain text", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { fallback: ["second:big"] } });
  reply = () => ({ status: 429, error: "Slow down. Try again in 4m0s." });
  onTestFinished(() => void (reply = agree));
  const issue = await repo.labelIssue("One");
  await (await issue.turn()).attempt(modelRequestCommand("expensive"));
  expect(await issue.reaches("limited")).toContain("The provider said: “Slow down. Try again in 4m0s.”");

  reply = () => ({ status: 400, error: "Blocked by content filtering. @maintainer <b>closes #1</b>" });
  await issue.ask("/resume");
  const turn = await issue.turn();
  expect(turn.harness).toBe("first");
  await turn.sh(modelRequestCommand("expensive"));
  // Some harnesses report success all the same.
  await turn.finish("I will look at the files.");
  const notice = await issue.reply();
  expect(notice).toMatch(
    /failed\. The model `expensive` refused the task\..* The provider said: “Blocked by/,
  );
  expect(notice.split("The provider said")[1].split("\n")[0]).not.toMatch(/@maintainer|<b>|closes #1/);

  let reset;
  reply = () => ({ limitedUntil: (reset = Math.ceil(Date.now() / 1000) * 1000 + 4000) });
  await issue.comment("/ask Why?");
  await (await issue.turn()).attempt(modelRequestCommand("expensive"));
  const again = await issue.turn();
  expect(Date.now()).toBeGreaterThanOrEqual(reset);
  await again.finish("Because.");
  expect(await issue.reply()).toContain("> Because.");
});
