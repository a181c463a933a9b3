import { expect } from "vitest";
import { testWith } from "../support/fixtures.js";
import { follow, expectResponsive, press, waitForText } from "./browser.js";
import { withOperator } from "./operator.js";

const test = withOperator(testWith());

test("schedules are paused and run", async ({ newRepo, operator: page }) => {
  const schedules = { tidy: { cron: "0 3 1 1 *", timezone: "Europe/Oslo", task: "Tidy the README" } };
  const repo = await newRepo({ config: { schedules } });
  await follow(page, "Schedules");
  await press(page, "Pause");
  await waitForText(page, "paused by the operator");
  await press(page, "Resume");
  await waitForText(page, "Next run");
  await press(page, "Run now");
  expect((await repo.turn()).prompt).toContain("Tidy the README");
  expect((await repo.issue(1).get()).body).toContain("run by the operator from the dashboard");
  await waitForText(page, "Last issue");
  await press(page, "Run now");
  await waitForText(page.getByRole("alert"), "#1");
  await expectResponsive(page, "schedules");
});
