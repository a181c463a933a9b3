import { Probot, ProbotOctokit } from "probot";
import { expect } from "vitest";
import { GitHub } from "../../src/github/client/client.ts";
import { markDraft, fetchPull } from "../../src/github/pulls/pulls.ts";
import { listBlockers, listSubIssues } from "../../src/github/issues/relations.ts";
import { createClients } from "../support/client.js";
import { issueHandle } from "../support/conversation.js";
import { test as base } from "./fixtures.js";
import { Transport } from "../../src/github/client/transport.ts";

const unlimited = { pausedFor: async () => 0, reserve: async () => ({ granted: true, wait: 0 }) };
const Octokit = ProbotOctokit.defaults((options) => ({
  ...options,
  retry: { enabled: false },
  throttle: { enabled: false },
}));

const test = base.extend({
  async client({ github }, use) {
    const { appId, privateKey, apiUrl: baseUrl, webhookSecret: secret } = github;
    const probot = new Probot({ appId, privateKey, baseUrl, secret, Octokit, logLevel: "fatal" });
    await use(
      new GitHub(await probot.auth(), new Transport(baseUrl, unlimited), undefined, {
        record: async () => {},
      }),
    );
  },
  async repository({ client, shop }, use) {
    const found = await client.find(shop.repo.full_name);
    await use(await client.repository({ ...found, signal: new AbortController().signal }));
  },
  async open({ github }, use) {
    const as = createClients(github);
    await use(async (title, { repo = "shop", who, body } = {}) => {
      const at = { owner: "maintainer", repo };
      const { data } = await as(who).rest.issues.create({ ...at, title, body });
      return { id: data.id, ...issueHandle({ at, as, numbers: new Set(), testbed: {} }, data.number) };
    });
  },
});

test("sub-issues and blockers are read, here and elsewhere", async ({
  github,
  as,
  shop,
  repository,
  open,
}) => {
  await as.maintainer("POST /user/repos", { name: "farm" });
  await as.maintainer("POST /user/repos", { name: "secret", private: true });
  const [meal, eggs, ham] = [
    await open("Meal"),
    await open("Eggs", { body: "Six" }),
    await open("Ham", { who: "bot" }),
  ];
  const [hens, recipe] = [await open("Hens", { repo: "farm" }), await open("Recipe", { repo: "secret" })];
  for (const part of [ham, hens, eggs]) await meal.addSubIssue(part);
  for (const blocker of [hens, recipe, ham]) await eggs.blockBy(blocker);
  await ham.close();

  await meal.label();
  expect(github.deliveries.at(-1).payload.issue.sub_issues_summary).toEqual({
    total: 3,
    completed: 1,
    percent_completed: 33,
  });
  expect((await eggs.get()).issue_dependencies_summary).toEqual({
    blocked_by: 2,
    total_blocked_by: 3,
    blocking: 0,
    total_blocking: 0,
  });

  const related = {
    eggs: { repo: shop.repo.id, name: "#2", number: 2, open: true },
    ham: { repo: shop.repo.id, name: "#3", number: 3, open: false },
    hens: { repo: undefined, name: "maintainer/farm#1", number: 1, open: true },
  };
  expect(await listSubIssues(repository, 1)).toMatchObject([
    { ...related.ham, title: "Ham", body: "", blocked: false },
    { ...related.hens, title: "Hens", body: "", blocked: false },
    { ...related.eggs, title: "Eggs", body: "Six", blocked: true },
  ]);
  // The token does not reach the private repository.
  expect(await listBlockers(repository, 2)).toEqual([related.hens, related.ham]);

  for (const blocker of [hens, recipe]) await eggs.unblockBy(blocker);
  await as.maintainer("PATCH", { name: "store" });
  expect(await listBlockers(repository, 2)).toEqual([related.ham]);
  expect((await listSubIssues(repository, 1)).at(-1)).toMatchObject({ name: "#2", blocked: true });
});

test("short pages, missing fields and an older server", async ({ github, shop, repository, open }) => {
  const [meal, eggs, ham] = [await open("Meal"), await open("Eggs"), await open("Ham")];
  for (const part of [eggs, ham]) await Promise.all([meal.addSubIssue(part), meal.blockBy(part)]);
  repository.octokit.hook.before("request", (options) => {
    options.url = options.url.replace("per_page=100", "per_page=1");
  });
  repository.octokit.hook.after("request", ({ data }) => {
    expect(data).toHaveLength(1);
    delete data[0].repository;
    delete data[0].issue_dependencies_summary;
  });
  const both = ["#2", "#3"].map((name) => ({ name, repo: shop.repo.id }));
  expect(await listBlockers(repository, 1)).toMatchObject(both);
  expect(await listSubIssues(repository, 1)).toMatchObject(both.map((each) => ({ ...each, blocked: true })));

  const restore = github.disableRelations();
  expect(await listBlockers(repository, 1)).toEqual([]);
  expect(await listSubIssues(repository, 1)).toEqual([]);
  expect(Object.keys(await meal.get()).filter((key) => key.endsWith("_summary"))).toEqual([]);
  await expect(eggs.blockBy(ham)).rejects.toMatchObject({ status: 404 });
  restore();
  expect(await listBlockers(repository, 1)).toHaveLength(2);
});

test("a relation needs triage and an id, and may not be a duplicate or a cycle", async ({ as, open }) => {
  const [one, two, three] = [await open("One"), await open("Two"), await open("Three")];
  for (const [path, key] of [
    ["sub_issues", "sub_issue_id"],
    ["dependencies/blocked_by", "issue_id"],
  ]) {
    const add = (number, id, who = as.triager) => who.status(`POST issues/${number}/${path}`, { [key]: id });
    expect(await add(1, two.id, as.stranger)).toBe(403);
    expect(await add(1, two.number)).toBe(404);
    expect(await add(1, two.id)).toBe(201);
    expect([await add(1, two.id), await add(1, one.id), await add(2, one.id)]).toEqual([422, 422, 422]);
  }
  await expect(one.unblockBy(three)).rejects.toMatchObject({ status: 404 });
  await expect(three.addSubIssue(two)).rejects.toThrow("only one parent");
  await as.triager("POST issues/3/sub_issues", { sub_issue_id: two.id, replace_parent: true });
  expect(await as.nobody("GET issues/1/sub_issues")).toEqual([]);
  expect(await as.nobody("GET issues/3/sub_issues")).toMatchObject([{ number: 2 }]);
});

test("a repository is found by name only where the App is installed", async ({ github, as, client }) => {
  const { id: installation } = await as.app("GET installation");
  const secret = await as.maintainer("POST /user/repos", { name: "top.secret", private: true });
  expect(await client.find("Maintainer/Top.Secret")).toEqual({ installation, repo: secret.id });
  expect(github.exchanges.at(-1).responseBody).toMatchObject({ repositories: [{ id: secret.id }] });
  expect(github.exchanges.at(-1).responseBody.permissions).toEqual({ metadata: "read" });

  await as.stranger("POST forks");
  await as.maintainer("PATCH", { name: "store" });
  for (const name of ["stranger/shop", "maintainer/missing", "maintainer/shop"]) {
    expect(await client.find(name)).toBeUndefined();
  }
  const asked = github.exchanges.length;
  for (const name of ["", "store", "a/", "/b", "a/b/c", "a/..", "../b", "a/b?c", "a/b\n", "a/b c"]) {
    expect(await client.find(name)).toBeUndefined();
  }
  expect(github.exchanges).toHaveLength(asked);
});

test("a pull request becomes a draft where the plan has drafts", async ({ github, as, shop, repository }) => {
  await shop.propose("eggs", { "eggs.txt": "6" });
  const pull = await fetchPull(repository, 1);
  await as.maintainer("PATCH", { private: true });
  expect(await markDraft(repository, pull)).toBe(false);

  await as.maintainer("PATCH", { private: false });
  expect(await markDraft({ octokit: createClients(github)("stranger") }, pull)).toBe(false);
  shop.takeEvents();
  expect([await markDraft(repository, pull), await markDraft(repository, pull)]).toEqual([true, true]);
  expect(shop.takeEvents()).toEqual(["pull_request.converted_to_draft"]);
  expect((await fetchPull(repository, 1)).draft).toBe(true);
  await expect(markDraft(repository, { ...pull, node: "PR_gone" })).rejects.toThrow("Could not resolve");
});
