import { expect } from "vitest";
import { test } from "../support/fixtures.js";

test("the config picks the base, the author, labels, reviewers and a draft", async ({ newRepo }) => {
  const repo = await newRepo({
    config: {
      base: "develop",
      commits: {
        author: "Build Bot <bot@example.com>",
        "sign-off": true,
        style: "Begin with the ticket's number.",
      },
      "pull-requests": { labels: "automated", reviewers: ["@triager"], draft: true },
    },
    files: { "docs/pull_request_template.md": "## Risk\n\n- [ ] None\n" },
  });
  const develop = await repo.push({ "next.txt": "next\n" }, { to: "develop", from: "main" });
  const issue = await repo.labelIssue("Add a greeting");
  const turn = await issue.turn();
  expect(turn.prompt).toContain("The repository's style: Begin with the ticket's number.");
  await turn.does("cp next.txt greeting.txt", "Added a greeting.");
  const pull = await issue.pull();
  await pull.reaches("in-review");
  expect(await pull.get()).toMatchObject({
    title: "Add a greeting",
    draft: true,
    base: { ref: "develop" },
    labels: [{ name: "automated" }],
    requested_reviewers: [{ login: "triager" }],
    body: expect.stringMatching(/top-end -->\n\n## Risk\n\n- \[ \] None\n[^]*> Added a greeting\./),
  });
  expect(await pull.commits()).toMatchObject([
    {
      parents: [{ sha: develop }],
      commit: {
        author: { name: "Build Bot" },
        message: "Add a greeting\n\nAdded a greeting.\n\nSigned-off-by: Build Bot <bot@example.com>",
      },
    },
  ]);

  await pull.shows("Mark this pull request ready for review and merge it");
  const ready =
    "mutation ($id: ID!) { markPullRequestReadyForReview(input: { pullRequestId: $id }) { clientMutationId } }";
  await repo.as().graphql(ready, { id: (await pull.get()).node_id });
  await pull.shows("Merging this pull request finishes it");
});

test("max-open-prs holds new work in order until a PR closes; an invalid reviewer blocks nothing", async ({
  newRepo,
}) => {
  const repo = await newRepo({ config: { "max-open-prs": 1, "pull-requests": { reviewers: "stranger" } } });
  const first = await repo.labelIssue("First");
  const turn = await first.turn();
  const waiting = [];
  for (const title of ["Dropped", "Next", "Urgent"]) {
    waiting.push(await repo.labelIssue(title));
    expect(await waiting.at(-1).reaches("blocked")).toContain(
      "waits for reviews to catch up: 1 pull request may be open",
    );
  }
  const [dropped, next, urgent] = waiting;
  await dropped.close();
  await turn.does("touch first.txt");
  const pull = await first.pull();
  expect(await pull.reply()).toMatch(/`stranger`: It has no access to this repository/);
  await repo.testbed.idle();
  expect(repo.untakenTurns()).toEqual([]);

  await pull.merge();
  await next.turn();
  await urgent.reaches("blocked");
  await urgent.ask("/resume");
  await urgent.turn();
});

test("a protected path and a large file are held back, with the reason, until the config allows them", async ({
  newRepo,
}) => {
  const config = { verify: "true", together: { enabled: false } };
  const repo = await newRepo({ config: { ...config, push: { "max-file-size": "1MB" } } });
  const issue = await repo.labelIssue("Loosen the checks");
  await (
    await issue.turn()
  ).does("echo 'verify: none' > .github/coppice.yaml; head -c 2000000 /dev/zero > data.bin");
  expect(await issue.reply()).toMatch(
    /^@maintainer Thread `1-a` needs you\. Its work may not be pushed[^]*- `data\.bin` has 1\.9 MB, and `push\.max-file-size` is 1MB\.\n- `\.github\/coppice\.yaml` is protected/,
  );
  await issue.comment("/agent Leave the data out.");
  const turn = await issue.turn();
  expect(turn.prompt).toContain("Nothing of your last run was pushed.");
  await turn.does("rm data.bin");
  expect(await issue.reply()).toMatch(/is protected by `push\.protected`[^]*\+verify: none/);
  expect(Object.keys(await repo.branches())).toEqual(["main"]);

  await repo.push({
    ".github/coppice.yml": JSON.stringify({ ...config, push: { protected: [], "max-file-size": "1MB" } }),
  });
  await issue.ask("/resume");
  const pull = await issue.pull();
  expect(await issue.reply()).toContain("Run 2 pushed");
  expect(await pull.files()).toEqual([".github/coppice.yaml"]);
  // The commit that held the large file is no part of what was pushed.
  expect(await pull.commits()).toMatchObject([{ commit: { message: "Loosen the checks\n\nDone." } }]);
  expect((await issue.turn()).prompt).toMatch(/alter what the checks run:\s+```\n.github\/coppice.yaml/);
});

test("a secret that Coppice knows is never pushed, plain or encoded, in a file or in history", async ({
  repo,
  testbed,
}) => {
  const { webhookSecret, privateKey } = testbed.github;
  const line = privateKey.split("\n")[3];
  const issue = await repo.labelIssue("Add settings");
  await (
    await issue.turn()
  ).does(`echo 'hook=${webhookSecret}' | base64 -w20 > settings.txt; echo '"${line}"' > key.json`);
  const reply = await issue.reply();
  expect(reply).toContain("- `key.json` contains the secret `the App's private key`.");
  expect(reply).toContain("- `settings.txt` contains the secret `WEBHOOK_SECRET`.");
  expect(reply).not.toContain(line);

  await issue.comment("/agent Take them out.");
  await (await issue.turn()).does("rm key.json; echo hook= > settings.txt", `It was ${webhookSecret}.`);
  const pull = await issue.pull();
  expect(await issue.reply()).toContain("> It was [hidden].");
  await repo.git("fetch", "origin", await pull.branch());
  const history = await repo.git("log", "--patch", "FETCH_HEAD");
  expect(history).toContain("+hook=");
  expect(history).not.toContain("key.json");
});

test("a protected file may change by merges, and an agent can neither undo that nor leave its own in history", async ({
  newRepo,
}) => {
  const rules = (first, last) => ({ "rules.txt": `${first}\n2\n3\n4\n5\n${last}\n` });
  const repo = await newRepo({ config: { push: { protected: "rules.txt" } }, files: rules("a", "z") });
  const { issue, pull } = await repo.openAgentPull();
  const theirs = await pull.push(rules("A", "z"));
  await repo.push(rules("a", "Z"));
  await repo.testbed.idle();
  await pull.comment("/sync and tidy up");
  await (await issue.turn()).does(`git checkout ${theirs} rules.txt`);
  expect(await pull.reply()).toContain("`rules.txt` is protected");

  await pull.comment("/agent Leave it as it was merged.");
  await (
    await issue.turn()
  ).does("echo draft > rules.txt; git commit -qam Draft; git checkout HEAD~2 rules.txt");
  expect(await pull.reply()).toContain("Run 3 pushed");
  expect(await pull.file("rules.txt")).toBe(rules("A", "Z")["rules.txt"]);
  await repo.git("fetch", "origin", await pull.branch());
  expect(await repo.git("log", "--patch", "FETCH_HEAD")).not.toContain("draft");
});

test("commitlint, the DCO's file and a folder with one template are each followed", async ({ newRepo }) => {
  const repo = await newRepo({
    config: { "pull-requests": { assign: false } },
    files: {
      "package.json": JSON.stringify({ commitlint: { extends: ["@commitlint/config-conventional"] } }),
      ".github/dco.yml": "",
      ".github/PULL_REQUEST_TEMPLATE/only.md": "## Why\n\n## Risks\n",
    },
  });
  const issue = await repo.labelIssue("Add a file");
  await (await issue.turn()).does("touch file", "Title: feat: Add a file.\n\n## Why\n\nIt was missing.");
  const pull = await issue.pull();
  await pull.reaches("in-review");
  expect(await pull.get()).toMatchObject({
    title: "feat: add a file",
    body: expect.stringMatching(/top-end -->\n\n## Why\n\nIt was missing\.\n\n## Risks\n/),
    assignees: [],
  });
  await repo.git("fetch", "origin", await pull.branch());
  expect(await repo.git("log", "-1", "--format=%B", "FETCH_HEAD")).toMatch(
    /^feat: add a file\n[^]*\nSigned-off-by: /,
  );
});
