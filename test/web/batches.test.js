import { testWith } from "../support/fixtures.js";
import { follow, expectResponsive, waitForText } from "./browser.js";
import { withOperator } from "./operator.js";

const test = withOperator(testWith());

test("a batch shows its conflicts, its stacks and the runs that found the culprit", async ({
  testbed,
  newRepo,
  operator: page,
}) => {
  const verify = "if test -e rename -a -e caller; then echo '<i>words is gone</i>'; exit 1; fi";
  const repo = await newRepo({
    config: { verify, together: { enabled: true } },
    files: { "CHANGELOG.md": "" },
  });
  const pulls = [
    ["Rename words()", "main", { rename: "", "CHANGELOG.md": "- Rename\n", "README.md": "# One\n" }],
    ["Document the rename", "branch-0", { notes: "" }],
    ["Call words()", "main", { caller: "" }],
    ["Retitle the README", "main", { "README.md": "# Two\n" }],
    ["Log a change", "main", { "CHANGELOG.md": "- More\n" }],
  ];
  for (const [index, [title, base, files]] of pulls.entries()) {
    await repo.push(files, { from: base, to: `branch-${index}` });
    await testbed.as().rest.pulls.create({ ...repo.at, title, base, head: `branch-${index}` });
  }
  for (const number of [1, 2, 3, 4, 5]) await repo.issue(number).label("together");

  await follow(page, "Batches");
  const row = page.getByRole("row", { name: "3 of 5 pass together" });
  await row.waitFor();
  await expectResponsive(page, "batches");
  await row.getByRole("link").click();
  await page.getByRole("cell", { name: "#1 and #4 conflict in README.md" }).waitFor();
  await page.getByRole("cell", { name: "#3 and #1 fail together" }).waitFor();
  await waitForText(
    page.getByRole("region", { name: "Stacks" }).locator(".tree .tree .tree"),
    "Document the rename",
  );
  await waitForText(page, "Settled with no agent when it lands: CHANGELOG.md (both additions kept).");
  const runs = page.getByRole("region", { name: "Runs of the search" });
  await waitForText(runs, "The smallest set that fails is #1, #3.");
  await runs.getByText("Log", { exact: true }).first().click();
  await waitForText(runs, "<i>words is gone</i>");
  await expectResponsive(page, "batch");
});
