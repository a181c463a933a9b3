import { describe, expect } from "vitest";
import { isWorkflowPath } from "../../src/jobs/work/own-changes.ts";
import { test } from "../support/fixtures.js";
import { RELEASED_PERMISSIONS, useReleasedApp } from "../support/released-app.js";
import { openBatchPull, openOutsiderPull, playCi, waitForCheck } from "../together/batches.js";
import { land } from "../together/landings.js";

const CI = ".github/workflows/ci.yml";
const workflow = (version) => ({ [CI]: `name: v${version}\non: workflow_dispatch\njobs: { test: {} }\n` });
const fetchBranchNames = async (repo) => Object.keys(await repo.branches());

describe("a workflow changes on the base during the first run", () => {
  test("with the permission, the work is pushed as it is", async ({ newRepo }) => {
    const repo = await newRepo({ files: workflow(1) });
    const issue = await repo.labelIssue("Add a greeting");
    const turn = await issue.turn();
    await repo.push(workflow(2));
    await turn.does("echo hello > greeting.txt");
    expect(await (await issue.pull()).commits()).toHaveLength(1);
  });

  test("without it, the base is merged in three times at most, and /sync goes on", async ({
    newRepo,
    testbed,
  }) => {
    useReleasedApp(testbed.github);
    const repo = await newRepo({ files: workflow(1) });
    const issue = await repo.labelIssue("Add a greeting");
    const turn = await issue.turn();
    let version = 1;
    const stop = testbed.github.intercept(async ({ path }, next, caller) => {
      if (caller?.grant && path.endsWith(`${repo.name}.git/git-receive-pack`))
        await repo.push(workflow(++version));
      return next();
    });
    await turn.does("echo hello > greeting.txt");
    expect(await issue.reply()).toMatch(
      /the App lacks the Workflows permission[^]*A workflow changed on `main` again each time[^]*`\/sync` merges/,
    );
    expect(version).toBe(5);
    stop();

    expect(await issue.ask("/sync")).toContain("Merged `main` into this branch");
    const pull = await issue.pull();
    expect(await pull.files()).toEqual(["greeting.txt"]);
    expect(await pull.file(CI)).toBe(workflow(5)[CI]);
  });

  test("without it, a base that is not the default is merged in, and the agent resolves conflicts", async ({
    newRepo,
    testbed,
  }) => {
    useReleasedApp(testbed.github);
    const repo = await newRepo({ config: { base: "develop" }, files: workflow(1) });
    await repo.push(workflow(2), { to: "develop", from: "main" });
    const issue = await repo.labelIssue("Add a greeting");
    const turn = await issue.turn();
    await repo.push({ ...workflow(3), "greeting.txt": "hi\n" }, { to: "develop" });
    await turn.does("echo hello > greeting.txt");
    await (await issue.turn()).does("echo hi, hello > greeting.txt");

    const pull = await issue.pull();
    expect((await pull.get()).base.ref).toBe("develop");
    expect(await pull.files()).toEqual(["greeting.txt"]);
  });
});

describe("an agent's change to a workflow", () => {
  test("needs `push.workflows` and the permission", async ({ newRepo, testbed }) => {
    useReleasedApp(testbed.github);
    const repo = await newRepo();
    const issue = await repo.labelIssue("Add CI");
    await (await issue.turn()).does(`mkdir .github/workflows && echo 'on: workflow_dispatch' > ${CI}`);
    expect(await issue.reply()).toContain(`\`${CI}\` is protected until \`push.workflows\` is true.`);

    const config = { verify: "true", together: { enabled: false }, push: { workflows: true } };
    await repo.push({ ".github/coppice.yml": JSON.stringify(config) });
    await issue.ask("/resume");
    expect(await issue.reply()).toMatch(
      /failed\. GitHub refused the push to `coppice\/1-a-add-ci`[^]*update workflow[^]*set Workflows to[^]*`\/resume`/,
    );
    expect(await fetchBranchNames(repo)).toEqual(["main"]);

    // Coppice still holds a token from before.
    testbed.github.setAppPermissions({ permissions: { ...RELEASED_PERMISSIONS, workflows: "write" } });
    await issue.ask("/resume");
    expect(await (await issue.pull()).files()).toEqual([CI]);
  });

  test("is held back in a merge, a rename and a link, and taken out of the history", async ({ newRepo }) => {
    const repo = await newRepo({ config: { push: { protected: [] } }, files: workflow(1) });
    const base = await repo.push(workflow(2));
    const issue = await repo.labelIssue("Add a greeting");
    const greet = "echo hello > greeting.txt; git add -A; git commit -qm Greet";
    const merge = `git reset -q --hard $(git commit-tree -m Merge -p HEAD -p ${base}~ $(git write-tree))`;
    const ways = [
      `${greet}; git checkout ${base}~ ${CI}; ${merge}`,
      `git mv ${CI} ci.yml`,
      "mv .github/workflows elsewhere; ln -s ../elsewhere .github/workflows",
    ];
    for (const way of ways) {
      await (await issue.turn()).does(`git read-tree -u --reset ${base}; ${way}`);
      expect(await issue.reply()).toContain(`\`${CI}\` is protected`);
      await issue.comment("/agent Try another way.");
    }
    expect(await fetchBranchNames(repo)).toEqual(["main"]);

    const undone = `echo '# mine' >> ${CI}; git commit -qam Draft; git checkout ${base} ${CI}; ${greet}`;
    await (await issue.turn()).does(`rm .github/workflows; git read-tree -u --reset ${base}; ${undone}`);
    expect(await issue.reply()).toContain("pushed");
    const pull = await issue.pull();
    expect(await pull.commits()).toHaveLength(1);
    expect(await pull.files()).toEqual(["greeting.txt"]);
  });

  test("is held back when a merge carries it along with a renamed file", async ({ newRepo }) => {
    const text = workflow(1)[CI];
    const repo = await newRepo({ files: { "drafts/ci.yml": text } });
    const { pull } = await repo.openAgentPull("Edit a draft", "echo '# mine' >> drafts/ci.yml");
    const head = await pull.head();
    await repo.push({ "drafts/ci.yml": null, [CI]: text });
    expect(await pull.ask("/sync")).toContain("Merged `main`");
    expect(await pull.reply()).toContain(`\`${CI}\` is protected`);
    expect(await pull.head()).toBe(head);
  });
});

describe("a workflow in a PR from another repository", () => {
  test("stays out of a fork's branch, even as history", async ({ repo }) => {
    const outsider = await openOutsiderPull(repo, CI);
    await outsider.ask("/fork Tidy up");
    await (await repo.turn()).does("touch tidy");
    expect(await outsider.reply()).toContain(`\`${CI}\` is protected`);
    expect(await fetchBranchNames(repo)).toEqual(["main"]);

    await outsider.comment("/agent 1-a Take the workflow out.");
    await (await repo.turn()).does(`rm ${CI}`);
    expect(await outsider.reply()).toContain("pushed");
    const copy = await repo.issue(outsider.number).pull();
    expect(await copy.commits()).toHaveLength(1);
    expect(await copy.files()).toEqual(["tidy"]);
  });

  test("gives way to the base's newer one in a fork's branch", async ({ newRepo }) => {
    const repo = await newRepo({ files: workflow(1) });
    const outsider = await openOutsiderPull(repo, "theirs.txt");
    await repo.push(workflow(2));
    await outsider.ask("/fork Tidy up");
    await (await repo.turn()).does("touch tidy");
    const copy = await repo.issue(outsider.number).pull();
    expect(await copy.file(CI)).toBe(workflow(2)[CI]);
    expect(await copy.files()).toEqual(["theirs.txt", "tidy"]);
  });

  test("stays out of a trial branch and an integration branch, where a writer's may go", async ({
    newRepo,
  }) => {
    const config = {
      verify: "ci",
      checks: ["unit"],
      together: { outsiders: true },
      land: { as: "integration" },
    };
    const repo = await newRepo({ config });
    await openBatchPull(repo, "own", { ".github/workflows/own.yml": "on: workflow_dispatch\n" });
    const trial = await playCi(repo).next();
    await trial.report("unit", "success");
    const outsider = await openOutsiderPull(repo, CI);
    await outsider.ask("/verify");
    const refusal =
      /A PR from another repository changes these workflows[^]*merge it yourself\.\n\n- `[^`]*ci\.yml`(?!\n- `\.github)/;
    expect((await waitForCheck(outsider, "Not verified")).output.summary).toMatch(refusal);

    await repo.push({
      ".github/coppice.yml": JSON.stringify({ ...config, verify: "true", checks: undefined }),
    });
    await waitForCheck(outsider, "Tests pass when merged");
    expect(await land(outsider, "/land all")).toMatch(refusal);
    expect(await fetchBranchNames(repo)).toEqual(["main", "own"]);
  });
});

test("other spellings of the folder of workflows count as it", () => {
  const same = [".github", ".GitHub/Workflows/a.yml", ".git\u200Chub/workflows/a", ".github/work\uFB02ows/a"];
  expect(
    [...same, ".github./workflows /a", ".github\\workflows\\a"].filter((path) => !isWorkflowPath(path)),
  ).toEqual([]);
  expect(
    [".github/workflows.md", "docs/.github/workflows/a.yml", ".github/a"].filter(isWorkflowPath),
  ).toEqual([]);
});
