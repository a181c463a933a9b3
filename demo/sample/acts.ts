import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual, promisify } from "node:util";
import { follow } from "../follow.ts";
import { git } from "../git.ts";
import type { MergeMethod } from "../maintainer.ts";
import type { Stage } from "../stage.ts";
import { comparisonIn, isResting, type Thread } from "../status.ts";
import type { Script } from "./agent.ts";
import { VERIFY } from "./project.ts";
import { COUNT, FORK, RETRY, SHORTEN, SLUG } from "./scripts.ts";

/** The numbers of the pull requests, and of their issues in the same order. */
interface Pulls {
  issues: number[];
  slug: number;
  shorten: number;
  count: number;
}

/** Prints the claim if what was `seen` is what it takes. Otherwise the demo ends here. */
function claim({ screen }: Stage, text: string, seen: unknown, needed: unknown = true): void {
  const held = isDeepStrictEqual(seen, needed);
  screen.item(held ? "✓" : "✗", text, held ? "green" : "red");
  if (!held)
    throw new Error(`That does not hold: found ${JSON.stringify(seen)}, not ${JSON.stringify(needed)}.`);
}

function pullsOf(threads: Thread[]): number[] {
  return threads.map(({ id, state, reason, pull }) => {
    if (state !== "in-review" || pull === undefined)
      throw new Error(`Thread ${id} did not reach review (${state}). ${reason}`);
    return pull;
  });
}

const filesOf = (...scripts: Script[]) => Object.assign({}, ...scripts.flatMap((s) => [s.tests, s.change]));
const pathsOf = (...scripts: Script[]) => Object.keys(filesOf(...scripts)).toSorted();

async function sight({ maintainer }: Stage, number: number) {
  const { head, draft } = await maintainer.pull(number);
  const check = await maintainer.check(head.sha);
  return { draft, check: check?.conclusion, files: (await maintainer.files(number)).toSorted() };
}
const readyWith = (...scripts: Script[]) => ({ draft: false, check: "success", files: pathsOf(...scripts) });

export async function labelIssues(stage: Stage, release: () => void): Promise<Pulls> {
  const { screen, maintainer, app } = stage;
  screen.heading("1. The maintainer puts the label `agent` on three issues");
  const issues = [];
  for (const { cue: title, body } of [SLUG, SHORTEN, COUNT]) {
    issues.push(await maintainer.labelIssue({ title, body }, "agent"));
    screen.item(`#${issues.at(-1)}`, title, "bold");
  }
  screen.verbatim("");
  const atOnce = await follow(
    stage,
    issues,
    "the agents to start",
    (threads) => threads.every(({ activity }) => activity) || threads.some(isResting),
  );
  const working = atOnce.filter(({ activity }) => activity).map(({ id }) => id);
  const worktrees = app.worktrees().toSorted();
  release();
  const threads = await follow(stage, issues, "three pull requests", (all) => all.every(isResting));
  const pulls = pullsOf(threads);
  const ids = threads.map(({ id }) => id);

  screen.verbatim("");
  claim(stage, "Three agents worked at once, each in its own worktree.", [working, worktrees], [ids, ids]);
  claim(
    stage,
    "Each PR holds only its own change, and its check `coppice / agent` passed.",
    await Promise.all(pulls.map((pull) => sight(stage, pull))),
    [SLUG, SHORTEN, COUNT].map((script) => readyWith(script)),
  );
  const [slug = 0, shorten = 0, count = 0] = pulls;
  return { issues, slug, shorten, count };
}

/** Gives the number of the fork's pull request. */
export async function review(stage: Stage, { issues, slug, shorten }: Pulls): Promise<number> {
  const { screen, maintainer, until } = stage;
  screen.heading("2. The reviewer comments on two pull requests");
  const source = (await maintainer.pull(shorten)).head.sha;
  for (const [pull, comment] of [
    [slug, `/retry ${RETRY.cue}`],
    [shorten, `/fork ${FORK.cue}`],
  ] as const) {
    await maintainer.comment(pull, comment);
    screen.item(`PR #${pull}`, comment, "bold");
  }
  screen.verbatim("");
  const threads = await follow(
    stage,
    issues.slice(0, 2),
    "the retry and the fork",
    (all) => all.length === 3 && all[0]?.runs === 2 && all.every(isResting),
  );
  const [, , fork = 0] = pullsOf(threads);

  screen.verbatim("");
  const retried = await sight(stage, slug);
  claim(stage, `/retry added to PR #${slug}, whose check passed again.`, retried, readyWith(SLUG, RETRY));
  claim(
    stage,
    `/fork opened PR #${fork} on top of the work of PR #${shorten}, which is unchanged.`,
    [await sight(stage, fork), (await maintainer.pull(shorten)).head.sha],
    [readyWith(SHORTEN, FORK), source],
  );

  const comparison = await until("the table of alternatives", async () => {
    const table = comparisonIn((await maintainer.heard(fork)).status ?? "");
    return table?.match(/in-review/g)?.length === 2 && table;
  });
  screen.heading(`3. The status comment of PR #${fork} compares the two`);
  screen.quote(comparison);
  const { title, body } = await maintainer.pull(slug);
  screen.heading(`4. The description of PR #${slug}, “${title}”`);
  screen.quote(body ?? "");
  return fork;
}

export async function merge(stage: Stage, { issues, slug, shorten, count }: Pulls, fork: number) {
  const { screen, maintainer, app, until } = stage;
  screen.heading("5. The maintainer merges, and picks the fork by merging it");
  const merges: [number, MergeMethod, string][] = [
    [slug, "merge", "merged with a merge commit"],
    // A merge commit would bring in the source's own commits, and GitHub would then call its PR merged too.
    [fork, "squash", "squashed and merged"],
    [count, "rebase", "rebased and merged"],
  ];
  for (const [pull, method, words] of merges) {
    await maintainer.merge(pull, method);
    claim(stage, `PR #${pull} is ${words}.`, (await maintainer.pull(pull)).merged);
  }
  screen.verbatim("");
  await follow(stage, issues, "the threads to settle", (all) =>
    all.every(({ state }) => state === "settled"),
  );
  await until(
    "the alternative to be closed",
    async () => (await maintainer.pull(shorten)).closed_at !== null,
  );
  await until("the merged branches to go", async () => (await maintainer.branches()).length <= 2);
  await until("the worktrees to go", async () => app.worktrees().length === 0);

  screen.verbatim("");
  const states = await Promise.all(issues.map(async (number) => (await maintainer.issue(number)).state));
  claim(stage, "The three issues are closed.", states, ["closed", "closed", "closed"]);
  const { state, merged, head } = await maintainer.pull(shorten);
  claim(stage, `The alternative, PR #${shorten}, is closed unmerged.`, [state, merged], ["closed", false]);
  claim(
    stage,
    "The merged branches and all worktrees are gone. The alternative's branch is kept.",
    [(await maintainer.branches()).toSorted(), app.worktrees()],
    [[head.ref, "main"], []],
  );
}

export async function testMain(stage: Stage): Promise<void> {
  const { folder, maintainer, signal } = stage;
  const clone = join(folder, "merged");
  await git(folder, ["clone", "--branch=main", maintainer.remote, clone]);
  const wanted = filesOf(SLUG, SHORTEN, COUNT, RETRY, FORK);
  const missing = [];
  for (const [path, text] of Object.entries(wanted)) {
    if ((await readFile(join(clone, path), "utf8").catch(() => undefined)) !== text) missing.push(path);
  }
  claim(stage, "A new clone of main has all three fixes, with the retry's and the fork's work.", missing, []);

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
