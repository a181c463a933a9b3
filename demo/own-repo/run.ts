import type { AppSettings } from "../runner/app.ts";
import { type Copy, keepBranches, makeCopy, MERGED, pushCopy } from "./copy.ts";
import { formatTotalCost } from "./cost.ts";
import { CannotRunError, abortOnSignals } from "../runner/exit.ts";
import { followThreads } from "../runner/follow.ts";
import { landTasks } from "./landing.ts";
import type { Maintainer } from "../runner/maintainer.ts";
import { withScratch } from "../runner/scratch.ts";
import { Screen } from "../terminal/screen.ts";
import { readSource } from "./source.ts";
import { runDemo } from "../runner/run-demo.ts";
import { isIdle, filterTasks, parseThreads } from "../runner/status-comment.ts";

const MAX_TITLE_LENGTH = 72;

/** What the repository's own config says. */
interface RepoConfig {
  label: string;
  maxTasks: number;
  together: boolean;
  /** Dollars for one issue. */
  budget: number;
  /** Milliseconds that one task can take within the limits. */
  timeLimit: number;
}

export interface OwnRepoOptions extends AppSettings {
  repo: string;
  tasks: string[];
  harness: string;
  confined: boolean;
  /** Reads the text of .github/coppice.yml, and throws if it has mistakes. */
  parseRepoConfig(this: void, config: string): RepoConfig;
}

/** The demo on a copy of the user's repository, with their own agent. Returns the exit code. */
export async function runOwnRepoDemo(options: OwnRepoOptions): Promise<number> {
  const { tasks, harness } = options;
  const stop = abortOnSignals();
  const screen = new Screen();
  const source = await readSource(options.repo);
  const repoConfig = options.parseRepoConfig(source.config ?? "");
  if (tasks.length > repoConfig.maxTasks) {
    throw new CannotRunError(
      `The repository's \`max-open-prs\` is ${repoConfig.maxTasks}. Give no more tasks than that.`,
    );
  }

  return withScratch(async (folder) => {
    const copy = await makeCopy(source, folder, stop.signal);
    introduce(screen, options, copy, repoConfig);
    const issues: number[] = [];
    const onEnd = async (maintainer: Maintainer) => {
      if (issues.length > 0) await reportCostAndBranches(screen, maintainer, issues, copy, `${folder}.git`);
    };
    const timeLimit = repoConfig.timeLimit * tasks.length;
    return runDemo({ ...options, folder, screen, stop, timeLimit, onEnd }, async (demo) => {
      await pushCopy(copy, demo.maintainer.remote, stop.signal);
      const label = `${repoConfig.label}:${harness}`;
      screen.heading(`1. Each task becomes an issue with the label \`${label}\``);
      for (const issue of tasks.map(toIssue)) {
        issues.push(await demo.maintainer.labelIssue(issue, label));
        screen.item(`#${issues.at(-1)}`, issue.title, "bold");
      }
      screen.verbatim("");
      const threads = await followThreads(demo, issues, "the agents", (all) => all.every(isIdle));
      return landTasks(demo, filterTasks(threads), repoConfig.together);
    });
  });
}

function introduce(
  screen: Screen,
  { harness, confined }: OwnRepoOptions,
  { source }: Copy,
  { budget }: RepoConfig,
): void {
  const commit = source.commit.slice(0, 7);
  const from = source.branch === undefined ? `the detached HEAD ${commit}` : `${source.branch} at ${commit}`;
  const warn = (text: string) => screen.item("Note:     ", text, "yellow");
  screen.heading("Coppice demo, on a copy of your repository");
  screen.item("Copy of:  ", `${source.root}, ${from}. Yours is only read.`);
  screen.item(
    "Real:     ",
    `\`coppice start\`, your checks and the harness \`${harness}\`. What it spends is real too; where it reports a cost, a task's budget is $${budget}.`,
    "green",
  );
  screen.item("Stand-ins:", "GitHub is a local imitation, and the demo acts as the maintainer.", "yellow");
  if (source.isSubfolder) warn("The path is a subfolder. The agents get the whole repository.");
  if (source.hasChanges) warn("It has uncommitted changes, which are not in the copy.");
  if (source.isShallow) warn("It is a shallow clone, so the agents see its files and none of its history.");
  if (!confined) warn("Your server.yml has `sandbox: none`, so agents and tests have all of your rights.");
}

function toIssue(task: string): { title: string; body: string } {
  const letters = Array.from(task.trim().split("\n")[0]?.trim() ?? "");
  const title =
    letters.length > MAX_TITLE_LENGTH ? [...letters.slice(0, MAX_TITLE_LENGTH - 1), "…"] : letters;
  return { title: title.join(""), body: task };
}

async function reportCostAndBranches(
  screen: Screen,
  maintainer: Maintainer,
  issues: number[],
  copy: Copy,
  place: string,
) {
  const kept = await keepBranches(copy, maintainer, place);
  const comments = await Promise.all(issues.map((number) => maintainer.readComments(number)));
  const threads = comments.flatMap(({ status }) => parseThreads(status ?? ""));
  screen.heading("What it cost, and what is kept");
  screen.item("Cost:", formatTotalCost(threads));
  if (!threads.every(isIdle))
    screen.say("Some agents had not finished. What was not in a PR yet is not kept.");
  if (!kept) return screen.say("No pull request was opened, so there are no branches to fetch.");
  screen.say("Branches:");
  for (const name of kept.branches) {
    screen.verbatim(`    ${name}${name.endsWith(`/${MERGED}`) ? "  (all that was merged)" : ""}`);
  }
  screen.verbatim("");
  screen.say(`To fetch these branches, run this in ${copy.source.root}:`);
  screen.verbatim(`  ${kept.command}`);
  if (!(await screen.finish())) console.error(`To fetch the branches: ${kept.command}`);
}
