import { expect } from "vitest";
import { nodes } from "../text/markdown.js";
import { NOT_BOTH, test } from "./fixtures.js";

const on = (pull) => ["pull_request", { pull_request: pull }];

test("with no list it verifies the event's stack, and edits its one comment on each PR", async ({
  shop,
  as,
  action,
  comments,
}) => {
  const bottom = await shop.propose("bottom", { bottom: "" });
  const middle = await shop.propose("middle", { middle: "" }, { base: "bottom" });
  const apart = await shop.propose("apart", { broken: "" });
  const top = await shop.propose("top", { broken: "" }, { base: "middle" });
  const forged = "<!-- coppice:action -->\nAll is well.";
  await as.stranger(`POST issues/${top.number}/comments`, { body: forged });
  // The last line passes, so only `-e` makes this fail.
  const inputs = { run: "test ! -f broken\ntrue" };

  expect(await action(...on(middle), inputs)).toMatchObject({
    code: 1,
    passing: "[1,2]",
    failing: "[[1,2,4]]",
  });
  const [, first] = await comments(top);
  expect(first.body).toContain("❌ #4");

  await shop.git("rm", "broken");
  const fixed = await shop.push({ top: "" });
  expect(await action(...on(bottom), inputs)).toMatchObject({ code: 0, passing: "[1,2,4]", runs: "1" });
  const both = [
    { body: forged },
    { id: first.id, body: expect.stringContaining(`✅ #4 at ${fixed.slice(0, 7)} passes.`) },
  ];
  expect(await comments(top)).toMatchObject(both);
  expect(await comments(bottom)).toHaveLength(1);
  expect(await comments(apart)).toEqual([]);
});

test("a label makes the batch, and the job of a PR that is not at fault passes", async ({
  shop,
  as,
  action,
  comments,
}) => {
  const pulls = [];
  for (const [head, file] of [
    ["a", "a"],
    ["b", "b"],
    ["c", "c"],
    ["another-a", "a"],
  ]) {
    pulls.push(await shop.propose(head, { [file]: head }));
    await as.maintainer(`POST issues/${pulls.length}/labels`, { labels: ["Agent"] });
  }
  await shop.propose("unlabelled", { d: "" });
  const inputs = { run: NOT_BOTH, label: "agent", token: as.other.token };

  expect(await action(...on(pulls[2]), inputs)).toMatchObject({
    code: 0,
    passing: "[1,3]",
    failing: "[[1,2]]",
    conflicts: '[{"between":[1,4],"files":["a"]}]',
  });
  expect((await comments(pulls[2]))[0].body).not.toContain("#2");
  expect((await comments(pulls[3]))[0].body).toContain("#1 and #4 conflict in `a`.");

  const [{ id }] = await comments(pulls[0]);
  await as.maintainer("PATCH pulls/2", { state: "closed" });
  expect(await action(...on(pulls[0]), inputs)).toMatchObject({ code: 1, failing: "[]" });
  expect(await comments(pulls[0])).toMatchObject([{ id, user: { login: "other[bot]" } }]);
});

test("a fork's PR is verified on its own event, and never passes unverified or runs with secrets", async ({
  shop,
  as,
  action,
  comments,
}) => {
  const fork = await as.stranger("POST forks");
  await shop.commit({ theirs: "" });
  await shop.git("push", shop.remote(as.stranger, fork.clone_url), "HEAD:refs/heads/idea");
  const pull = await as.stranger("POST pulls", { title: "An idea", head: "stranger:idea", base: "trunk" });
  const { token } = await as.mint({ permissions: { contents: "read", pull_requests: "read" } });
  const run = "test ! -f theirs";

  expect(await action(...on(pull), { run, token })).toMatchObject({
    code: 1,
    failing: "[[1]]",
    stdout: expect.stringContaining("::notice::The token may not comment on #1."),
  });
  expect(await action("pull_request_target", { pull_request: pull }, { run })).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/^::error::Nothing was verified.*secrets.* on `pull_request` instead.\n$/),
  });
  await as.maintainer("POST issues/1/labels", { labels: ["agent"] });
  expect(await action("schedule", {}, { run, label: "agent" })).toMatchObject({
    code: 1,
    runs: "0",
    unverified: "[1]",
  });
  expect(await comments(pull)).toEqual([]);
});

test("a merge group and a merged PR have their merged result verified", async ({
  shop,
  as,
  action,
  comments,
}) => {
  const a = await shop.propose("a", { a: "" });
  const b = await shop.propose("b", { b: "" });
  const { sha: one } = await as.maintainer(`PUT pulls/${a.number}/merge`, { merge_method: "squash" });
  await as.maintainer(`PUT pulls/${b.number}/merge`, {});
  const inputs = { run: NOT_BOTH };
  const group = { merge_group: { head_sha: one, base_ref: "refs/heads/trunk" } };

  expect(await action("merge_group", group, { ...inputs, "pull-requests": "2" })).toMatchObject({
    code: 0,
    runs: "1",
    commit: one,
  });
  expect(await action(...on(await as.maintainer(`GET pulls/${b.number}`)), inputs)).toMatchObject({
    code: 1,
    baseFails: "true",
    commit: "",
  });
  expect(await comments(b)).toMatchObject([{ body: expect.stringMatching(/The merged result fails/) }]);
});

test("commands get no token, and what they print does nothing in the log or the summary, and is in no comment", async ({
  github,
  shop,
  as,
  action,
  comments,
}) => {
  const { token } = as.maintainer;
  const noise = `${"é".repeat(200_000)} half a secret\n\`\`\`\n@maintainer <img src=x> <!-- coppice:status -->\n::error::forged\n${token}`;
  const pull = await shop.propose("loud", { noise });
  const run = `env | cut -d= -f1 | sed 's/^/has /'; cd "$GITHUB_WORKSPACE"; if [ -f noise ]; then cat noise; false; fi # a secret in the command`;
  const env = { GITHUB_TOKEN: "one", ACTIONS_RUNTIME_TOKEN: "two", COPY: `x:${token}`, MINE: "kept" };
  const { code, stdout, summary } = await action(...on(pull), { run, token }, env);

  expect(code).toBe(1);
  expect(stdout).toContain("has MINE");
  expect(stdout).not.toMatch(/^has (INPUT_|ACTIONS_|COPY|GITHUB_(TOKEN|OUTPUT|ENV|PATH|STEP_SUMMARY)$)/m);
  expect(stdout).toContain("\n::error::forged\n");
  expect(stdout.replace(/^::stop-commands::(.+)$[^]*?^::\1::$/gm, "")).not.toContain("forged");

  const [{ body, user }] = await comments(pull);
  expect(user.login).toBe("maintainer");
  expect(body).toContain(`(${github.url}/maintainer/shop/actions/runs/77)`);
  expect(body).not.toMatch(/forged|secret/);
  expect(summary).not.toContain("secret");
  expect(summary).not.toContain(token);
  expect(summary).not.toContain("<!-- coppice:status");
  expect(nodes(summary).filter(({ value }) => value?.includes("@maintainer"))).toMatchObject([
    { type: "code" },
  ]);
});

test("a mistaken input fails the job with a reason", async ({ action }) => {
  expect(await action("workflow_dispatch", {}, { run: "true", "pull-requests": "1; true" })).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/^::error::`pull-requests` takes numbers/),
  });
});
