import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { askToLand, isJudged } from "../batch.ts";
import { follow } from "../follow.ts";
import { git } from "../git.ts";
import type { Stage } from "../stage.ts";
import { claim, filesOf, type Pulls } from "./claims.ts";
import { VERIFY } from "./project.ts";
import { COUNT, FORK, MENDED, RETRY, SHORTEN, SLUG } from "./scripts.ts";

export async function land(stage: Stage, { issues, slug, shorten, count }: Pulls, fork: number) {
  const { screen, maintainer, app, until } = stage;
  const pulls = [slug, count, fork];
  const named = `PRs #${slug}, #${count} and #${fork}`;
  screen.heading("7. Coppice verifies the batch again, and the maintainer lands it");
  await follow(stage, issues, "the batch", (threads) => isJudged(stage, threads));
  const verdicts = pulls.map(async (pull) => {
    const [check] = await maintainer.checks((await maintainer.pull(pull)).head.sha, "together");
    return check?.conclusion;
  });
  screen.verbatim("");
  claim(
    stage,
    `${named} now pass \`coppice / together\`.`,
    await Promise.all(verdicts),
    pulls.map(() => "success"),
  );

  screen.verbatim("");
  const closing = await askToLand(stage, fork, "/land all");
  const [, tip] = /is at (\w+), and its tree .* passed the checks/.exec(closing) ?? [];
  const merged = await Promise.all(pulls.map(async (pull) => (await maintainer.pull(pull)).merged));
  screen.verbatim("");
  claim(
    stage,
    `${named} are merged, and main is at the commit that Coppice says has passed.`,
    [merged, await maintainer.tip("main")],
    [[true, true, true], tip],
  );

  screen.verbatim("");
  await follow(stage, issues, "the threads to settle", (all) =>
    all.every(({ state }) => state === "settled"),
  );
  await until("the merged branches to go", async () => (await maintainer.branches()).length <= 2);
  await until("the worktrees to go", async () => app.worktrees().length === 0);

  screen.verbatim("");
  const states = await Promise.all(issues.map(async (number) => (await maintainer.issue(number)).state));
  claim(stage, "The three issues are closed.", states, ["closed", "closed", "closed"]);
  claim(
    stage,
    "The merged branches and all worktrees are gone. The alternative's branch is kept.",
    [(await maintainer.branches()).toSorted(), app.worktrees()],
    [[(await maintainer.pull(shorten)).head.ref, "main"], []],
  );
}

export async function testMain(stage: Stage): Promise<void> {
  const { folder, maintainer, signal } = stage;
  const clone = join(folder, "merged");
  await git(folder, ["clone", "--branch=main", maintainer.remote, clone]);
  const wanted = filesOf(SLUG, SHORTEN, COUNT, MENDED, RETRY, FORK);
  const missing = [];
  for (const [path, text] of Object.entries(wanted)) {
    if ((await readFile(join(clone, path), "utf8").catch(() => undefined)) !== text) missing.push(path);
  }
  claim(
    stage,
    "A new clone of main has all three fixes, with the repair, the retry and the fork.",
    missing,
    [],
  );

  const { stdout } = await promisify(execFile)(process.execPath, ["--test", "--test-reporter=tap"], {
    cwd: clone,
    env: {},
    signal,
  }).catch((error: { stdout?: string }) => ({ stdout: error.stdout ?? "" }));
  const tally = (name: string) => Number(new RegExp(`^# ${name} (\\d+)$`, "m").exec(stdout)?.[1]);
  const written =
    Object.values(wanted)
      .join("")
      .match(/^test\(/gm)?.length ?? 0;
  claim(
    stage,
    `\`${VERIFY}\` passes there: ${tally("pass")} of ${tally("tests")} tests, ${written} of them new.`,
    { failed: tally("fail"), ranOldAndNew: tally("pass") > written },
    { failed: 0, ranOldAndNew: true },
  );
}
