import { follow, press, waitForText } from "../web/browser.js";

/** Finds what the demo's manual says that `--serve` leaves in the dashboard, and acts on it. */
export async function clearMorning(page, link) {
  const row = (title) =>
    page.getByRole("listitem").filter({ has: page.getByRole("heading", { name: title }) });
  page.on("dialog", (dialog) => dialog.accept());
  await page.goto(link);
  await press(page, "Sign in as the operator");
  for (const [title, text] of [
    ["Show VAT", "Should VAT be rounded on each line"],
    ["Refresh the sample orders", "node seed.js --overwrite"],
    ["Ship orders", "an empty cart ships for free"],
    ["SPRING coupon", "SPRING takes off 15%"],
    ["Separate thousands", "Pick"],
    ["Export orders", "3 tests fail without this change"],
    ["Export orders", /\$0\.[1-9]\d/],
    ["Add initials()", 'initials("ada king")'],
    ["reading time", "working"],
  ]) {
    await waitForText(row(title), text);
  }

  await press(row("Export orders"), "Land");
  await press(row("Refresh the sample orders"), "Allow");
  await waitForText(row("Export orders"), "Its pull request was merged.");
  await row("Show VAT").getByRole("textbox").fill("Once, on the total.");
  await press(row("Show VAT"), "Answer");
  await row("Ship orders").getByRole("textbox").fill("An empty cart stays free.");
  await press(row("Ship orders"), "Send");

  await follow(page, "Schedules");
  await page.getByRole("button", { name: "Run now" }).first().click();
  await waitForText(page, /#1\d/);
  await follow(page, "Batches");
  await waitForText(page, "maintainer/shop");
  await follow(page, "Cost");
  await waitForText(page, "demo-large");
  await follow(page, "Inbox");
  for (const title of ["Show VAT", "Ship orders"]) await waitForText(row(title), "Proved by tests");
  for (const title of ["Refresh the sample orders", "Add a test for a case"])
    await waitForText(row(title), "in 1 file");
}
