import { expect, onTestFinished } from "vitest";
import { standaloneTest } from "../../support/fixtures.js";
import { expectResponsive, follow, waitForText, withBrowser } from "../browser.js";
import { signInAsOperator } from "../operator.js";
import { makeMorning, prepareMorning } from "./morning.js";

const test = withBrowser(standaloneTest);

test("every page holds a night's work of 50 threads", { timeout: 900_000 }, async ({ newTestbed, page }) => {
  const { model, options } = await prepareMorning();
  onTestFinished(() => model.close());
  const testbed = await newTestbed(options);
  testbed.coppice = await testbed.start();
  const { shop } = await makeMorning(testbed);
  await signInAsOperator(page, testbed);

  const issues = (section) => page.getByRole("region", { name: section }).locator(".issue");
  await expect
    .poll(() => Promise.all(["Needs you", "In review"].map((one) => issues(one).count())))
    .toEqual([17, 14]);
  await expectResponsive(page, "morning-inbox");

  for (const [label, name] of [
    ["Permission", "permission"],
    ["Question", "question"],
    ["Failed", "failed"],
    ["To accept", "weakened"],
    ["To decide", "forks"],
    ["working", "working"],
  ]) {
    await follow(page, "Inbox");
    await page
      .locator(".issue", { has: page.getByText(label, { exact: true }) })
      .locator("h3 a")
      .first()
      .click();
    await page.getByRole("heading", { name: "Where it runs" }).waitFor();
    await expectResponsive(page, `morning-thread-${name}`);
    await follow(page, "Review");
    await page.getByRole("heading", { name: "Changes", exact: true }).waitFor();
    await expectResponsive(page, `morning-review-${name}`);
  }

  await follow(page, "Batches");
  const base = page.getByRole("region", { name: `${shop.name} main` });
  await waitForText(base, "10 of 13 ready to land, 4 outside");
  await waitForText(base.getByRole("listitem").filter({ hasText: "amount20(2)" }), "outside the batch");
  await expectResponsive(page, "morning-batches");
  await follow(base, "Conflicts and runs");
  await page.getByRole("cell", { name: "conflict in README.md" }).first().waitFor();
  await expectResponsive(page, "morning-search");

  await follow(page, "Cost");
  await waitForText(page, "9 of 34 PRs");
  await expectResponsive(page, "morning-cost");
  await follow(page, "Schedules");
  await waitForText(page, "update-dependencies");
  await expectResponsive(page, "morning-schedules");
});
