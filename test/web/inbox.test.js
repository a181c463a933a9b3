import { expect } from "vitest";
import { callTool } from "../support/agent-tools.js";
import { testWith } from "../support/fixtures.js";
import { expectResponsive, waitForText } from "./browser.js";
import { signIn, withOperator } from "./operator.js";

const test = withOperator(testWith());

test("an issue that was delegated is shown under its source, for those who may see both", async ({
  testbed,
  newRepo,
  operator: page,
}) => {
  const repo = await newRepo();
  const other = await newRepo({ config: { delegation: { from: [repo.name] } } });
  const parent = await (await repo.labelIssue("Update the client")).turn();
  await callTool(parent, "delegate", { task: "Add the endpoint", repository: other.name });
  await other.issue(1).turn();
  await other.issue(1).comment("/stop");
  expect(await other.issue(1).reply()).toContain("Stopped `1-a`");

  const tree = page.getByRole("region", { name: "Needs you" }).locator(".issue", { hasText: "the client" });
  await waitForText(tree.locator(".tree .tree .issue"), `child of ${repo.name}#1-a`);
  expect(await page.locator("h3", { hasText: /the client|the endpoint/ }).allTextContents()).toEqual([
    "Update the client",
    "Add the endpoint",
  ]);
  await expectResponsive(page, "inbox-delegated");
  await page.goto(`${testbed.coppice.url}/?q=endpoint`);
  await waitForText(tree, "Add the endpoint");

  await testbed.as().rest.repos.addCollaborator({ ...other.at, username: "stranger", permission: "push" });

  await signIn(page, testbed, "stranger");
  await waitForText(page, "Add the endpoint");
  expect(await page.getByText("Update the client").count()).toBe(0);
});
