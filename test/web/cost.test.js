import { afterAll, expect } from "vitest";
import { repositorySchema } from "../../src/config/schema/repository.ts";
import { Ledger } from "../../src/engine/records/ledger.ts";
import { formatDay, usageSchema } from "../../src/threads/model/usage.ts";
import { passMidnight, waitForLongDay } from "../spending/days.js";
import { testWith } from "../support/fixtures.js";
import { modelRequestCommand, PRICES, startScriptedModel } from "../support/model.js";
import { giveCommand } from "../support/reviewer.js";
import { expectResponsive, follow, waitForText } from "./browser.js";
import { HOSTILE, signIn, withOperator } from "./operator.js";

const model = await startScriptedModel(() => ({ text: "Yes." }));
afterAll(() => model.close());

const test = withOperator(
  testWith({
    fakeAgents: { first: { api: "anthropic" } },
    config: { prices: PRICES },
    env: model.anthropic,
  }),
);

const spend = (dollars) => Array(dollars).fill(modelRequestCommand("expensive")).join("; ");

/** Waits until a table has these rows. This does not load the page again, so it must keep itself up to date. */
const expectRows = (page, name, rows) =>
  expect
    .poll(() =>
      page
        .getByRole("region", { name, exact: true })
        .locator("tbody tr")
        .evaluateAll((all) =>
          all.map((row) => [...row.cells].map((cell) => cell.innerText.replaceAll(/\s+/g, " ").trim())),
        ),
    )
    .toEqual(rows);

const CONFIG = { verify: "node --test", budget: { day: 10, issue: 8 } };
const nodeTest = (check) => `require("node:test")("it", () => require("node:assert").ok(${check}));`;

test("a night's runs, reviews, /ask and /learn stand against their budgets, and against what was merged", async ({
  testbed,
  newRepo,
  operator: page,
}) => {
  await waitForLongDay();
  await follow(page, "Cost");
  await waitForText(page, "Nothing was metered today or yesterday");
  const repo = await newRepo({ config: CONFIG, files: { "old.test.js": nodeTest("true") } });

  // Yesterday: a PR that fails, is fixed in one round, and then is proved.
  const issue = await repo.labelIssue("Add a greeting");
  const greets = nodeTest(`require("node:fs").existsSync("greeting.txt")`);
  await (await issue.turn()).does(`${spend(2)}; echo '${greets}' > new.test.js`);
  await (await issue.turn()).does(`${spend(1)}; echo hello > greeting.txt`);
  const pull = await issue.pull();
  await pull.until("the fix", () => pull.file("greeting.txt"));
  await pull.reaches("in-review");
  expect(await issue.ask("/budget day $3")).toContain("$3.00");
  await testbed.idle();
  await testbed.withRedis((redis) => passMidnight(redis, repo.id));

  // Today: its side turns, and a PR that no test shows.
  await giveCommand(pull, "/review first");
  await (await repo.turn()).does(spend(1), "It is fine.");
  await pull.comment("/ask Why?");
  await (await repo.turn()).does(spend(2), "Because.");
  expect(await pull.reply()).toContain("Because.");
  await pull.comment("We like tabs.\n\n/learn");
  await (await repo.turn()).does(spend(1), "No rule: It is known.");
  expect(await pull.reply()).toContain("no rule");
  await pull.merge();
  const other = await repo.openAgentPull(
    HOSTILE,
    `${modelRequestCommand("unknown")}; ${spend(1)}; echo bye > farewell.txt`,
  );

  const unpriced = "and 1.1K tokens unpriced";
  await expectRows(page, "By repository", [
    [
      repo.name,
      `$5.00 ${unpriced} 50% of $10.00 under 1% of 20M tokens with no price`,
      "$3.00 Used up: 100% of $3.00",
    ],
  ]);
  await expectRows(page, "By harness", [
    ["first", `$5.00 ${unpriced} 100% of the day`, "$3.00 100% of the day"],
  ]);
  await expectRows(page, "By kind of work", [
    ["Runs", `$1.00 ${unpriced} 20% of the day`, "$3.00 100% of the day"],
    ["Reviews", "$1.00 20% of the day", "–"],
    ["/ask", "$2.00 40% of the day", "–"],
    ["/learn", "$1.00 20% of the day", "–"],
  ]);
  await expectRows(page, "By issue", [
    [`Add a greeting ${repo.name}#1`, "$4.00", "$3.00", "$7.00 88% of $8.00"],
    [
      `${HOSTILE} ${repo.name}#3`,
      `$1.00 ${unpriced}`,
      "–",
      `$1.00 ${unpriced} 13% of $8.00 under 1% of 16M tokens with no price`,
    ],
  ]);
  const outcomes = (merged, cost) => [
    ["first expensive 2 threads", `50% 1 of 2 PRs ${merged}`, "50% 1 of 2 PRs", "0.50 1 in 2 PRs", cost],
  ];
  const inDollars = `$8.00 ${unpriced} $8.00, ${unpriced} for 1 merged`;
  // The period's figures take up to a minute to follow.
  await testbed.idle();
  await page.reload();
  await expectRows(page, "Outcomes", outcomes("1 open", inDollars));
  await expectRows(page, "30 days by repository", [[repo.name, `$8.00 ${unpriced}`, "9K in, 900 out"]]);
  expect(await page.getByText("A budget for today is used up").count()).toBe(0);
  await expectResponsive(page, "cost");

  // A budget shows as it is now, with no run in between. Yesterday keeps its own.
  await other.pull.close();
  await issue.ask("/budget issue $14");
  await repo.push({ ".github/coppice.yml": JSON.stringify({ ...CONFIG, budget: { day: 4 } }) });
  for (const text of ["Used up: 125% of $4.00", "Used up: 100% of $3.00", "50% of $14.00", "5% of $20.00"])
    await waitForText(page, text);
  await waitForText(page, "A budget for today is used up");

  await testbed.idle();
  await follow(page, "In tokens");
  await expectRows(page, "Outcomes", outcomes("1 closed", "9.9K tokens 9.9K tokens for 1 merged"));
  await page.getByText("The figures of each day").click();
  await expectRows(page, "By day", [
    [expect.any(String), "6.6K tokens"],
    [expect.any(String), "3.3K tokens"],
  ]);
  await waitForText(page, "Used up: 125% of the dollar budget");
  expect(await page.locator("main").textContent()).not.toContain("$");
  await follow(page, "Add a greeting");
  await page.waitForURL(`**/threads/${repo.id}/1-a`);
});

test("many issues are ranked and charted, and a person sees only what their repositories spent", async ({
  testbed,
  newRepo,
  operator: page,
}) => {
  await waitForLongDay();
  const repo = await newRepo();
  await testbed.withRedis(async (redis) => {
    await new Ledger(redis).noteBudget(repo.id, repositorySchema.parse({}).budget);
    for (let number = 1; number <= 50; number++) {
      const usage = usageSchema.parse({ input: (51 - number) * 1e6, dollars: 10 + number });
      const harness = number <= 10 ? "small" : "large";
      await new Ledger(redis).add({ key: { repo: repo.id, number }, run: "review-1", harness }, usage);
    }
  });
  await testbed.withRedis((redis) =>
    new Ledger(redis).add(
      { key: { repo: repo.id, number: 25 }, run: "25-a/1", harness: "spare" },
      usageSchema.parse({ input: 1000, subscription: 1000 }),
    ),
  );
  const listNumbers = async () =>
    (await page.locator(".by-issue tbody th").allTextContents())
      .filter((text) => text.includes(`${repo.name}#`))
      .map((text) => Number(text.split("#").at(-1)));

  await follow(page, "Cost");
  await waitForText(page, "The 10 that spent most");
  expect(await listNumbers()).toEqual([50, 49, 48, 47, 46, 45, 44, 43, 42, 41]);
  await waitForText(page, "Used up: 1775% of $100.00");
  await page.getByRole("row", { name: "spare 1K tokens on a subscription none", exact: true }).waitFor();
  // A refresh leaves out the period, which is dear to read, until its minute is over.
  await expect
    .poll(async () => {
      const version = await page.locator("#period").getAttribute("data-version");
      const reply = await page.request.get(page.url(), { headers: { "coppice-versions": version } });
      return [...(await reply.text()).matchAll(/<h2>(By issue|Outcomes)/g)].map(([, name]) => name);
    })
    .toEqual(["By issue"]);
  await follow(page, "By harness");
  await page.getByRole("region", { name: "30 days by harness" }).waitFor();
  const bars = await page
    .locator(".chart rect")
    .evaluateAll((all) =>
      all.map((bar) => [bar.textContent.slice(12), Math.round(bar.height.baseVal.value)]),
    );
  expect(bars).toEqual(
    expect.arrayContaining([
      ["large: $1,620.00", 160],
      ["small: $155.00", 15],
    ]),
  );
  await page.getByText("The figures of each day").click();
  await page
    .getByRole("region", { name: "By day" })
    .getByRole("row", { name: "$1,620.00 $155.00" })
    .waitFor();

  await follow(page, "In tokens");
  await expect.poll(listNumbers).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
  await page.getByRole("link", { name: /^Show (50|all)$/ }).click();
  await expect.poll(listNumbers).toHaveLength(50);
  await expectResponsive(page, "cost-many");

  // The release did not record what its spending was for.
  await testbed.withRedis((redis) =>
    redis.hincrbyfloat(`coppice:spent:${repo.id}:${formatDay(Date.now())}`, "all:dollars", 25),
  );
  await newRepo({ name: ".github", config: { budget: { day: 3600 } } });
  await repo.push({ ".github/coppice.yml": null });
  await testbed.idle();
  await follow(page, "In dollars");
  await waitForText(page.locator(`#cost-${repo.id}`), "50% of $3,600.00");
  await page.getByRole("row", { name: "Before the upgrade $25.00 1% of the day" }).waitFor();
  await follow(page, "In tokens");

  await testbed.as().rest.repos.update({ ...repo.at, archived: true });
  const lost = page.getByRole("row", { name: `${repo.name} no access` });
  await expect.poll(() => lost.getByRole("cell").allTextContents()).toEqual(["1.28B tokens", "–"]);

  const unused = await newRepo();
  await testbed.as().rest.repos.addCollaborator({ ...unused.at, username: "stranger", permission: "push" });
  await testbed.idle();
  await signIn(page, testbed, "stranger", { at: "/cost?days=never" });
  await waitForText(page, "Nothing was metered today or yesterday");
  await waitForText(page, "No thread that began in these 30 days");
  expect(await page.locator("main").textContent()).not.toContain("$");
});
