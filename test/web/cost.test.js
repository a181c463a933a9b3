import { expect } from "vitest";
import { Ledger } from "../../src/engine/records/ledger.ts";
import { usageSchema } from "../../src/threads/model/usage.ts";
import { testWith } from "../support/fixtures.js";
import { follow, expectResponsive, waitForText } from "./browser.js";
import { withOperator } from "./operator.js";

const test = withOperator(testWith());

test("cost is charted", async ({ testbed, repo, operator: page }) => {
  await follow(page, "Cost");
  await waitForText(page, "Nothing was metered");
  await testbed.withRedis(async (redis) => {
    const spend = (harness, usage) =>
      new Ledger(redis).add(
        { key: { repo: repo.id, number: 1 }, run: "1-a/1", harness },
        usageSchema.parse(usage),
      );
    await spend("first", { input: 900_000, output: 30_000, dollars: 3 });
    await spend("second", { input: 400_000, output: 10_000, dollars: 1.5 });
    await spend("second", { input: 70_000, unpriced: 70_000 });
  });
  await follow(page, "By harness");
  await waitForText(page, "$4.50, and 70K tokens unpriced in 30 days");
  const bars = await page
    .locator(".chart rect")
    .evaluateAll((all) => all.map((bar) => [bar.textContent.slice(12), bar.height.baseVal.value]));
  expect(bars).toEqual([
    ["first: $3.00", 99],
    ["second: $1.50", 49.5],
  ]);
  await page.getByRole("row", { name: `${repo.name} $4.50` }).waitFor();
  await expectResponsive(page, "cost");
});
