import { expect, test as unitTest } from "vitest";
import { passesFilters } from "../../demo/github/rules/workflow-triggers.ts";
import { test } from "./fixtures.js";

const SHOP = "maintainer/shop";
const workflow = (name, on, jobs = { test: {} }) => ({
  [`.github/workflows/${name}.yml`]: JSON.stringify({ name, on, jobs }),
});

unitTest.for([
  [{ branches: ["release/*"] }, "refs/heads/release/1", [], true],
  [{ branches: ["*"] }, "refs/heads/release/1", [], false],
  [{ branches: ["**", "!release/**"] }, "refs/heads/release/1", [], false],
  [{ branches: ["v[12].[0-9]+"] }, "refs/heads/v1.10", [], true],
  [{ "branches-ignore": ["coppice/**"] }, "refs/heads/coppice/batch/1", [], false],
  [{ tags: ["v*"] }, "refs/heads/v1", [], false],
  [{ branches: ["**"] }, "refs/tags/v1", [], false],
  [{ paths: ["**.js"] }, "refs/heads/a", ["README.md", "src/a.js"], true],
  [{ paths: ["*.jsx?"] }, "refs/heads/a", ["a.js"], true],
  [{ paths: ["src/**", "!**/*.md"] }, "refs/heads/a", ["src/a.md"], false],
  [{ "paths-ignore": ["docs/**"] }, "refs/heads/a", ["docs/a.md"], false],
  [{ "paths-ignore": ["docs/**"] }, "refs/heads/a", ["docs/a.md", "a.js"], true],
])("the filters %j, for %s with %j: %s", ([filters, ref, paths, expected]) => {
  expect(passesFilters(filters, { event: "push", ref, listPaths: () => paths })).toBe(expected);
});

test("a pull request starts runs by its base at that moment, and none while it conflicts", async ({
  github,
  as,
  shop,
}) => {
  const started = (sha) => github.listRuns(SHOP, sha).map((run) => `${run.workflow} ${run.event}`);
  const tip = await shop.push({
    ...workflow("ci", { pull_request: { branches: ["trunk"] }, push: { branches: "trunk" } }),
    ...workflow("docs", { push: { paths: ["docs/**"] } }),
    ...workflow("title", { pull_request: { types: ["edited"] } }),
  });
  expect(started(tip)).toEqual(["ci push"]);
  const parent = await shop.propose("eggs", { "docs/eggs.md": "6" });
  expect(started(parent.head.sha)).toEqual(["docs push", "ci pull_request"]);

  const child = await shop.propose("ham", { "list.txt": "ham\n" }, { base: "eggs" });
  await as.coppice("PATCH pulls/2", { base: "trunk" });
  expect(started(child.head.sha)).toEqual(["title pull_request"]);
  expect(started(await shop.push({ "ham.txt": "1" }))).toEqual(["ci pull_request"]);
  expect(started(await shop.push({ "ham.txt": "2" }, "More [skip ci]"))).toEqual([]);

  await shop.git("checkout", "trunk");
  await shop.push({ "list.txt": "jam\n" });
  await shop.git("checkout", "ham");
  expect(started(await shop.push({ "ham.txt": "3" }))).toEqual([]);
});

test("each run has its own suite, and a re-run replaces jobs only there", async ({ github, as, shop }) => {
  await shop.push(workflow("ci", "pull_request", { build: {}, test: { name: "Tests" } }));
  const { sha } = (await shop.propose("eggs", { "eggs.txt": "6" })).head;
  const listChecks = async () =>
    (await as.coppice(`GET commits/${sha}/check-runs`)).check_runs.map(
      (run) => `${run.name} ${run.conclusion}`,
    );
  const listRuns = async () =>
    (await as.coppice(`GET actions/runs?head_sha=${sha}`)).workflow_runs.map(
      (run) => `${run.run_number}.${run.run_attempt} ${run.conclusion ?? run.status}`,
    );
  expect([await listRuns(), await listChecks()]).toEqual([["1.1 queued"], []]);

  const [first] = github.listRuns(SHOP, sha);
  first.end("success", { job: "build" });
  expect(await listRuns()).toEqual(["1.1 in_progress"]);
  first.end("failure");
  github.onRun(SHOP, (run) => run.end("success"));
  await as.maintainer("PATCH pulls/1", { state: "closed" });
  await as.maintainer("PATCH pulls/1", { state: "open" });
  expect(await listChecks()).toEqual(["Tests success", "build success", "Tests failure", "build success"]);

  first.rerun({ onlyFailed: true });
  expect(await listChecks()).toEqual(["Tests success", "Tests success", "build success", "build success"]);
  expect(await listRuns()).toEqual(["2.1 success", "1.2 success"]);
});
