import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { askToLand, isBatchDone } from "../../runner/batch.ts";
import { followThreads } from "../../runner/follow.ts";
import { git } from "../../runner/git.ts";
import type { Demo } from "../../runner/run-demo.ts";
import { parsePlan, type Thread } from "../../runner/status-comment.ts";
import { claim, mergeFiles, type Planned, type Pulls } from "./claims.ts";
import { TASKS } from "../scripts/plan.ts";
import { buildChangelog, PROJECT, VERIFY } from "../project.ts";
import { COUNT, ENTRIES, FORK, REPAIRED, RETRY, SENT_BACK, SHORTEN, SLUG } from "../scripts/fixes.ts";

export async function land(demo: Demo, fixes: Pulls, fork: number, planned: Planned) {
  const { screen, maintainer, app, until } = demo;
  const { slug, shorten, count } = fixes;
  const issues = [...fixes.issues, planned.issue];
  const pulls = [slug, count, fork, ...planned.pulls].toSorted((one, other) => one - other);
  const named = `PRs #${pulls.slice(0, -1).join(", #")} and #${pulls.at(-1)}`;
  screen.heading("10. Coppice verifies the fixes and the tasks together, and the maintainer lands them");
  const verified = await followThreads(demo, issues, "the batch", (threads) => isBatchDone(demo, threads));
  const verdicts = pulls.map(async (pull) => {
    const [check] = await maintainer.checks((await maintainer.pull(pull)).head.sha, "together");
    return check?.conclusion;
  });
  screen.verbatim("");
  claim(
    demo,
    `${named} now pass \`coppice / together\`.`,
    await Promise.all(verdicts),
    pulls.map(() => "success"),
  );

  screen.verbatim("");
  const before = (await maintainer.issue(planned.issue)).state;
  const closing = await askToLand(demo, fork, "/land all");
  const [, tip] = /is at (\w+), and passes/.exec(closing) ?? [];
  const merged = await Promise.all(pulls.map(async (pull) => (await maintainer.pull(pull)).merged));
  screen.verbatim("");
  claim(
    demo,
    `${named} are merged, and main is at the commit that Coppice says has passed.`,
    [merged, await maintainer.tip("main")],
    [pulls.map(() => true), tip],
  );

  screen.verbatim("");
  const settled = await followThreads(demo, issues, "the threads to settle", (all) =>
    all.every(({ state }) => state === "settled"),
  );
  await until("the merged branches to go", async () => (await maintainer.branches()).length <= 2);
  await until("the worktrees to go", async () => app.worktrees().length === 0);
  const fetchState = async (number: number) => (await maintainer.issue(number)).state;
  await until("the plan's issue to close", async () => (await fetchState(planned.issue)) === "closed");

  screen.verbatim("");
  const countRuns = (threads: Thread[]) => threads.map(({ runs }) => runs);
  claim(
    demo,
    `PRs #${slug} and #${fork} each add a line at the end of CHANGELOG.md, which is a conflict for git. Coppice kept both lines, and no agent ran.`,
    [/settled with no agent: `(.+?)`/.exec(closing)?.[1], countRuns(settled)],
    ["CHANGELOG.md", countRuns(verified)],
  );
  const states = await Promise.all(fixes.issues.map(fetchState));
  claim(demo, "The issues of the three fixes are closed.", states, ["closed", "closed", "closed"]);
  const plan = parsePlan((await maintainer.readComments(planned.issue)).status ?? "") ?? "";
  claim(
    demo,
    `#${planned.issue} was open until the landing. All three of its tasks have landed, so Coppice has closed it.`,
    [before, /\d+ of \d+ tasks landed/.exec(plan)?.[0], await fetchState(planned.issue)],
    ["open", "3 of 3 tasks landed", "closed"],
  );
  claim(
    demo,
    "The merged branches and all worktrees are gone. The alternative's branch is kept.",
    [(await maintainer.branches()).toSorted(), app.worktrees()],
    [[(await maintainer.pull(shorten)).head.ref, "main"], []],
  );
}

export async function testMain(demo: Demo): Promise<void> {
  const { folder, maintainer, signal } = demo;
  const clone = join(folder, "merged");
  await git(folder, ["clone", "--branch=main", maintainer.remote, clone]);
  const wanted = {
    ...mergeFiles(SLUG, SHORTEN, COUNT, REPAIRED, RETRY, FORK, SENT_BACK, ...TASKS),
    "CHANGELOG.md": buildChangelog(ENTRIES.slug, ENTRIES.shorten),
  };
  const missing = [];
  for (const [path, text] of Object.entries(wanted)) {
    if ((await readFile(join(clone, path), "utf8").catch(() => undefined)) !== text) missing.push(path);
  }
  claim(
    demo,
    "A new clone of main has all three fixes, with the repair, the retry and the fork, both lines of the changelog, and all three tasks.",
    missing,
    [],
  );

  const { stdout } = await promisify(execFile)(process.execPath, ["--test", "--test-reporter=tap"], {
    cwd: clone,
    env: {},
    signal,
  }).catch((error: { stdout?: string }) => ({ stdout: error.stdout ?? "" }));
  const tally = (name: string) => Number(new RegExp(`^# ${name} (\\d+)$`, "m").exec(stdout)?.[1]);
  const countTests = (files: object) =>
    Object.values(files)
      .join("")
      .match(/^test\(/gm)?.length ?? 0;
  const all = countTests({ ...PROJECT, ...wanted });
  claim(
    demo,
    `\`${VERIFY}\` passes there: ${tally("pass")} of ${tally("tests")} tests, ${all - countTests(PROJECT)} of them new.`,
    { failed: tally("fail"), passed: tally("pass") },
    { failed: 0, passed: all },
  );
}
