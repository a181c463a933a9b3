import { expect } from "vitest";
import { test } from "./fixtures.js";

test("the API is also where an Enterprise Server has it", async ({ github, as, shop }) => {
  const issues = "/api/v3/repos/maintainer/shop/issues";
  for (const title of ["One", "Two"]) await as.coppice(`POST ${issues}`, { title });
  const { headers } = await as.coppice.call(`GET ${issues}?per_page=1`);
  expect(headers.get("Link")).toContain(`<${github.url}${issues}?per_page=1&page=2>`);
  expect(github.exchanges.at(-1).path).toBe("/repos/maintainer/shop/issues");
  const query = `{ repository(owner: "maintainer", name: "shop") { __typename } }`;
  expect((await as.coppice("POST /api/graphql", { query })).data.repository).not.toBeNull();

  await as.maintainer("PATCH", { name: "store" });
  const moved = await fetch(github.url + issues, { redirect: "manual" });
  expect(moved.headers.get("Location")).toBe(`${github.url}/api/v3/repositories/${shop.repo.id}/issues`);
});
