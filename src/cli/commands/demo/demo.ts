import { fileURLToPath } from "node:url";
import { CannotRunError } from "../../../../demo/runner/exit.ts";
import { serveGitHub } from "../../../../demo/github-only.ts";
import { runSampleDemo } from "../../../../demo/sample/run.ts";
import { runOwnRepoDemo } from "../../../../demo/own-repo/run.ts";
import { ConfigError } from "../../../text/errors.ts";
import { checkGit, checkRedisProgram } from "../doctor/programs.ts";
import { loadOwnHarness, findSandboxProblem } from "./own-harness.ts";

interface DemoFlags {
  repo?: string;
  task?: string[];
  harness?: string;
  serve?: boolean;
  poll?: boolean;
  githubOnly?: boolean;
  webhookUrl?: string;
}

const main = fileURLToPath(new URL("../../main.js", import.meta.url));
/** GitHub's limit for the body of an issue. */
const MAX_TASK_LENGTH = 65_536;
const OWN_REPOSITORY = 'coppice demo --repo PATH --task "…" --harness claude';
const GITHUB_ONLY = "coppice demo --github-only --webhook-url http://127.0.0.1:3000/api/github/webhooks";

const usageError = (what: string, example: string) =>
  new ConfigError([`${what} For example:`, `  ${example}`]);

export async function run(flags: DemoFlags): Promise<number> {
  // The demo always starts a Redis of its own, whatever REDIS_URL says.
  const findings = [
    await checkGit(),
    ...(flags.githubOnly ? [] : [await checkRedisProgram(process.env.PATH)]),
  ];
  const problems = findings.flatMap((one) => (one.level === "fine" ? [] : `${one.text} ${one.fix}`));
  if (problems.length > 0) throw new ConfigError(problems);
  try {
    if (flags.githubOnly || flags.webhookUrl !== undefined) return await runGitHubOnly(flags);
    if ((flags.repo ?? flags.task ?? flags.harness) !== undefined) return await runOnOwnRepository(flags);
    const { serve, poll } = flags;
    return await runSampleDemo({ main, serve, poll, whyNoSandbox: () => findSandboxProblem([]) });
  } catch (error) {
    throw error instanceof CannotRunError ? new ConfigError(error.message) : error;
  }
}

function runGitHubOnly({ githubOnly, webhookUrl = "", repo, task, harness, serve, poll }: DemoFlags) {
  const refuse = (what: string) => usageError(what, GITHUB_ONLY);
  if (!githubOnly) throw refuse("--webhook-url goes with --github-only.");
  if ((repo ?? task ?? harness ?? serve ?? poll) !== undefined)
    throw refuse(
      "--github-only runs no agents, so it takes no --repo, --task, --harness, --serve or --poll.",
    );
  if (!/^https?:\/\/[^@/]+(\/|$)/i.test(webhookUrl) || !URL.canParse(webhookUrl))
    throw refuse("--github-only needs --webhook-url, with the http or https URL of your Coppice.");
  return serveGitHub(webhookUrl);
}

async function runOnOwnRepository({ repo, task: tasks, harness, serve, poll }: DemoFlags): Promise<number> {
  if (!repo || !tasks || !harness) {
    const missing = Object.entries({ repo, task: tasks, harness }).filter(([, value]) => !value);
    const names = missing.map(([name]) => `--${name}`).join(" and ");
    throw usageError(`The demo on your own repository also needs ${names}.`, OWN_REPOSITORY);
  }
  if (tasks.some((task) => task.trim() === "" || task.length > MAX_TASK_LENGTH)) {
    throw usageError(`A --task says what to do, in 1 to ${MAX_TASK_LENGTH} characters.`, OWN_REPOSITORY);
  }
  return runOwnRepoDemo({ main, serve, poll, repo, tasks, harness, ...(await loadOwnHarness(harness)) });
}
