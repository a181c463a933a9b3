import { expect } from "vitest";
import { createOctokit } from "../../src/github/client/requests.ts";
import { test } from "../local-github/fixtures.js";

const SHOP = { owner: "maintainer", repo: "shop" };

function createReader(github, token) {
  const octokit = createOctokit(github.apiUrl, token);
  return async (query) => {
    const start = github.exchanges.length;
    const list = { ...SHOP, sort: "created", direction: "asc", ...query };
    const issues = await octokit.paginate(octokit.rest.issues.listForRepo, list);
    const statuses = github.exchanges.slice(start).map(({ status }) => status);
    return { titles: issues.map(({ title }) => title), statuses };
  };
}

test("a read that is repeated gets 304 and the same result, until it changes or the token does", async ({
  github,
  as,
}) => {
  const read = createReader(github, github.tokens.maintainer);
  await as.maintainer("POST issues", { title: "One" });
  expect(await read()).toEqual({ titles: ["One"], statuses: [200] });
  expect(await read()).toEqual({ titles: ["One"], statuses: [304] });
  expect(await createReader(github, github.tokens.stranger)()).toEqual({ titles: ["One"], statuses: [200] });
  await as.maintainer("PATCH issues/1", { title: "Two" });
  expect(await read()).toEqual({ titles: ["Two"], statuses: [200] });

  // The full page keeps its ETag when a second page appears.
  expect(await read({ per_page: 1 })).toEqual({ titles: ["Two"], statuses: [200] });
  await as.maintainer("POST issues", { title: "Three" });
  expect(await read({ per_page: 1 })).toEqual({ titles: ["Two", "Three"], statuses: [200, 200] });
  expect(await read({ per_page: 1 })).toEqual({ titles: ["Two", "Three"], statuses: [304, 200] });
});
