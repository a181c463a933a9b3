import { expect } from "vitest";
import { test } from "../../support/fixtures.js";
import { useReleasedApp } from "../../support/released-app.js";
import { workflow } from "../../support/reviewer.js";
import { listRules, openPersonsPull, pullIn } from "./rules.js";

const readRules = async (pull, path = "AGENTS.md") => listRules(await pull.file(path));

test("rules from everywhere meet in one PR, once each, and a closed or merged PR is followed by a new one", async ({
  repo,
  testbed,
}) => {
  const places = [
    await repo.openIssue("One"),
    await repo.openIssue("Two"),
    await openPersonsPull(repo, { a: "" }),
  ];
  const texts = ["Use tabs.", "Ask @maintainer, which fixes #1 [skip ci]", "use `tabs`"];
  const replies = await Promise.all(places.map((place, index) => place.ask(`/learn ${texts[index]}`)));
  expect(replies.filter((reply) => reply.startsWith("#4 has this rule already"))).toHaveLength(1);
  expect(replies[1]).toContain("> Ask @\u2060maintainer, which f\u2060ixes #1");
  const first = repo.pull(4);
  expect(await readRules(first)).toHaveLength(2);
  expect(await readRules(first)).toContain("Ask `@maintainer`, which fixes #1 [skip ci]");

  const [issue] = places;
  await first.push({
    "AGENTS.md": (await first.file("AGENTS.md")).replace(/^- use.*$/im, "- Indent with tabs."),
  });
  expect(await first.ask("/learn Name things well.")).toContain("in #4:");
  expect(await readRules(first)).toEqual(expect.arrayContaining(["Indent with tabs.", "Name things well."]));

  // The next rule comes while GitHub still shows the merged PR as open.
  const endLag = testbed.github.prolongMergeLag(repo.name);
  const [branch, head] = [await first.branch(), await first.head()];
  await first.merge();
  await issue.comment("/learn Refuse me.");
  await issue.until("the late push", async () => (await repo.tip(branch)) !== head);
  endLag();
  expect(await issue.reply()).toContain("in #5:");
  expect((await issue.get()).state).toBe("open");
  expect(await issue.ask("/learn Name things well")).toContain("`AGENTS.md` has this rule already");

  await repo.pull(5).close();
  const third = pullIn(repo, await issue.ask("/learn Keep me."));
  expect(third.number).toBe(6);
  expect(await readRules(third)).toEqual([...listRules(await repo.file("AGENTS.md")), "Keep me."]);
  expect(await third.commits()).toHaveLength(1);
});

test("the PR follows its base through conflicts, new workflows and a new file, and lands past required checks", async ({
  newRepo,
  testbed,
}) => {
  useReleasedApp(testbed.github);
  const repo = await newRepo({
    config: { together: { enabled: true } },
    files: { "CLAUDE.md": "Be brief.\n", ...workflow("docs", "workflow_dispatch", ["build"]) },
  });
  const issue = await repo.openIssue("Style");
  const pull = pullIn(repo, await issue.ask("/learn Use tabs."));
  const hasText = (path, text) => pull.until(text, async () => (await pull.file(path))?.includes(text));

  await repo.push(workflow("docs", "workflow_dispatch", ["publish"]));
  expect(await issue.ask("/learn Cap loops.")).toContain("in #2:");
  await pull.push({ "CLAUDE.md": (await pull.file("CLAUDE.md")).replace("Cap loops", "Cap all loops") });
  await repo.push({ "CLAUDE.md": "Be brief.\nBe kind.\n" });
  await hasText("CLAUDE.md", "Be kind.");
  await repo.push({ "AGENTS.md": "Be exact.\n" });
  await hasText("AGENTS.md", "Use tabs.");
  expect(await readRules(pull)).toEqual(["Use tabs.", "Cap all loops."]);
  expect(await pull.file("CLAUDE.md")).toBe("Be brief.\nBe kind.\n");

  await pull.push({ "AGENTS.md": (await pull.file("AGENTS.md")).replace("Use tabs", "Use spaces") });
  expect(await pull.ask("/sync")).toContain("Coppice makes no copy of it");
  expect((await pull.get()).body).toContain("requires the check `coppice / agent`, comment `/verify` first");
  await pull.ask("/verify");
  expect((await pull.check()).conclusion).toBe("success");
  testbed.github.protectBranches(repo.name, "main", {
    required_status_checks: { strict: false, contexts: ["coppice / agent", "coppice / together"] },
  });
  const branch = await pull.branch();
  await pull.ask("/land");
  expect(await pull.reply()).toContain("#2");
  expect(listRules(await repo.file("AGENTS.md"))).toEqual(["Use spaces.", "Cap all loops."]);
  await pull.until("the branch to go", async () => !(await repo.tip(branch)));
});

test("people's own changes are never overwritten, and a purged commit stops the PR", async ({ newRepo }) => {
  const repo = await newRepo({ files: { "AGENTS.md": "Be brief.\n" } });
  const [clean] = [await repo.tip(), await repo.push({ "password.txt": "oops\n" })];
  const issue = await repo.openIssue("Style");
  const pull = pullIn(repo, await issue.ask("/learn Use tabs."));
  await pull.push({ "AGENTS.md": (await pull.file("AGENTS.md")).replace("brief", "short"), "code.js": "" });
  await repo.push({ "AGENTS.md": "Be terse.\n" });
  expect(await issue.ask("/learn Cap loops.")).toContain("Edits in #2 conflict with its base.");
  expect(await pull.file("AGENTS.md")).toMatch(/^Be short\.[^]*Use tabs[^]*Cap loops/);

  await repo.git("push", "--force", "origin", `${clean}:refs/heads/main`);
  expect(await issue.ask("/learn Log errors.")).toMatch(/> Log errors\.\n\n#2 contains commit .* Close #2/);
  await pull.close();
  expect(await pullIn(repo, await issue.ask("/learn Log errors.")).files()).toEqual(["AGENTS.md"]);
});

test("a refused push gives the rule back, and a reopened PR takes rules again, whatever its text", async ({
  repo,
}) => {
  const { request, rest } = repo.as();
  const { data: ruleset } = await request("POST /repos/{owner}/{repo}/rulesets", {
    ...repo.at,
    name: "No new branches",
    enforcement: "active",
    conditions: { ref_name: { include: ["~ALL"], exclude: [] } },
    rules: [{ type: "creation" }],
  });
  const issue = await repo.openIssue("Style");
  expect(await issue.ask("/learn Use tabs.")).toMatch(
    /^This rule was not added:\n\n> Use tabs\.\n\nGitHub refused the push[^]*creations being restricted/,
  );
  await rest.repos.deleteRepoRuleset({ ...repo.at, ruleset_id: ruleset.id });
  const pull = pullIn(repo, await issue.ask("/learn Use tabs."));
  await repo.testbed.idle();
  const { data: checks } = await rest.checks.listForRef({ ...repo.at, ref: await pull.head() });
  expect(checks.check_runs, "nothing has been checked").toEqual([]);

  await pull.close();
  await repo.testbed.idle();
  await rest.pulls.update({ ...repo.at, pull_number: pull.number, state: "open", body: "Our rules." });
  // A person's PR is never taken for it.
  await repo.push({ "AGENTS.md": "Mine.\n" }, { to: "coppice/learn-0123abcd", from: "main" });
  await rest.pulls.create({ ...repo.at, title: "Mine", head: "coppice/learn-0123abcd", base: "main" });
  expect(await issue.ask("/learn Cap loops.")).toContain(`in #${pull.number}:`);
  expect(await readRules(pull)).toEqual(["Use tabs.", "Cap loops."]);
});
