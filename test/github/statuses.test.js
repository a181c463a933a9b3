import { expect } from "vitest";
import { fetchResults } from "../../src/github/ci/results.ts";
import { createOctokit } from "../../src/github/client/requests.ts";
import { test } from "../local-github/fixtures.js";

test("commit statuses that cannot be read do not count as none", async ({ github, as, shop }) => {
  await as.maintainer("PATCH", { private: true });
  await as.maintainer(`POST statuses/${shop.first}`, { context: "ci", state: "failure" });
  const read = ({ token }) => {
    const octokit = createOctokit(github.apiUrl, token);
    const repoParams = { owner: "maintainer", repo: "shop" };
    return fetchResults({ octokit, repoParams, app: { id: github.appId } }, shop.first);
  };
  expect((await read(as.coppice)).results).toMatchObject([{ name: "ci", state: "failed" }]);
  await expect(read(await as.mint({ permissions: { checks: "read" } }))).rejects.toMatchObject({
    status: 403,
  });
});
