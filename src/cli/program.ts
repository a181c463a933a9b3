import { Argument, Command, Option } from "commander";
import type { ConfigKind } from "../config/json-schema.ts";
import { MAX_RUNS } from "../merge/report.ts";
import { tuneV8ForStart } from "../server/v8.ts";

/**
 * Each file in commands/ exports `run`, which may return an exit code. A file is loaded only when its command runs,
 * which keeps the start of all others fast.
 */
function lazy<Args extends unknown[]>(load: () => Promise<{ run(...args: Args): Promise<number | void> }>) {
  return async (...args: Args) => {
    process.exitCode = (await (await load()).run(...args)) ?? 0;
  };
}

async function start(roles: { server: boolean; worker: boolean }): Promise<void> {
  tuneV8ForStart();
  await (await import("../server/start.ts")).start(roles);
}

const repeated = (value: string, earlier?: string[]) => [...(earlier ?? []), value];

/** Every command and flag. `script/docs` writes docs/reference/cli.md from it. */
export const program = new Command("coppice").exitOverride();

program
  .command("start")
  .description("take webhooks and run agents; without REDIS_URL, also run a private Redis")
  .option("--no-worker", "run no agents here, and leave them to `coppice worker`")
  .action(({ worker }: { worker: boolean }) => start({ server: true, worker }));

program
  .command("worker")
  .description("run agents for a Coppice that is started already")
  .action(() => start({ server: false, worker: true }));

program
  .command("demo")
  .description("watch Coppice work against a local GitHub, with no account and no key")
  .option("--repo <path>", "work on a copy of this repository, in place of the sample project")
  .option("--task <text>", "with --repo: what an agent should do; repeat it for more agents", repeated)
  .option("--harness <name>", "with --repo: a name from `coppice harness list`")
  .option("--serve", "show the dashboard, and stay up afterwards")
  .option("--poll", "give the App no webhook, and let Coppice poll the local GitHub")
  .option("--github-only", "serve only the local GitHub, and print its credentials as JSON")
  .option("--webhook-url <url>", "with --github-only: where it sends webhooks")
  .action(lazy(() => import("./commands/demo/demo.ts")));

program
  .command("doctor")
  .description("check the settings, git, Redis, the sandbox, the App and the harnesses, and give each fix")
  .option("--fix", "install the system's programs that are missing, and check again")
  .option("--json", "print the findings as JSON")
  .action(lazy(() => import("./commands/doctor/doctor.ts")));

program
  .command("status")
  .description("show the workers, the threads that are not settled, and each repository's digest")
  .option("--json", "print them as JSON")
  .action(lazy(() => import("./commands/status.ts")));

program
  .command("audit")
  .description("show who commanded what")
  .option("--repo <owner/name>", "only in this repository")
  .option("--last <n>", "how many lines", "100")
  .option("--json", "print them as JSON")
  .action(lazy(() => import("./commands/audit.ts")));

program
  .command("dashboard")
  .description("print a link that signs one browser in to the dashboard, as the operator")
  .action(lazy(() => import("./commands/dashboard.ts")));

program
  .command("backup")
  .description("save all that Redis holds to a file, whether or not Coppice is running")
  .argument("<file>", "the file to make")
  .option("--force", "overwrite the file if it exists")
  .action(lazy(() => import("./commands/backup.ts")));

program
  .command("restore")
  .description("put a backup into the Redis of a Coppice that is not running")
  .argument("<file>", "a file that `coppice backup` made")
  .option("--replace", "delete the data that is there")
  .action(lazy(() => import("./commands/restore.ts")));

const config = program.command("config").description("check config files, and print their schemas");
const KINDS = ["repository", "server"];

config
  .command("check")
  .description("find the mistakes in config files, and show what `setup` and `verify` would be")
  .argument("[file...]", "with none, the config of the checkout that you are in, and server.yml")
  .addOption(new Option("--as <kind>", "what the files are, if their names do not tell").choices(KINDS))
  .option("--json", "print the result as JSON")
  .action(lazy(() => import("./commands/config-check.ts")));

config
  .command("schema")
  .description("print a JSON Schema, with which an editor completes and checks the file")
  .addArgument(new Argument("[kind]", "of which file").choices(KINDS).default("repository"))
  .action(async (kind: ConfigKind) => {
    const { buildEditorSchema } = await import("../config/json-schema.ts");
    console.log(JSON.stringify(buildEditorSchema(kind), null, 2));
  });

const harness = program.command("harness").description("list, find and install coding agents");
const REGISTRY = "a copy of the ACP registry's registry.json (or set COPPICE_ACP_REGISTRY)";

harness
  .command("list")
  .description("show the harnesses that this worker offers, and how to get more")
  .option("--json", "print them as JSON")
  .action(lazy(() => import("./commands/harness/list.ts")));

harness
  .command("search")
  .description("find agents in the public ACP registry")
  .argument("[words...]", "of an agent's name or description; with none, all are shown")
  .option("--registry <url>", REGISTRY)
  .option("--json", "print them as JSON")
  .action(lazy(() => import("./commands/harness/search.ts")));

harness
  .command("add")
  .description("install an agent of the ACP registry, and add it to server.yml")
  .argument("<id>", "as `coppice harness search` shows it")
  .option("--name <name>", "what people will call it, if not its id")
  .option("--api <api>", "use the proxy, which keeps the key, for: anthropic, openai or gemini")
  .option("--secret <variable>", "a variable that the agent gets in its sandbox; repeatable", repeated)
  .option("--host <host>", "a host that the agent and its installer may reach; repeatable", repeated)
  .option("--max-size <size>", "for an archive, packed and unpacked", "2GB")
  .option("--registry <url>", REGISTRY)
  .action(lazy(() => import("./commands/harness/add.ts")));

const REPO = "the repository, if it is not the one that you are in";

function batchCommand(name: string): Command {
  return program
    .command(name)
    .argument("<ref...>", "branches or other revisions, oldest first; after `--` if one starts with a dash")
    .option("--repo <dir>", REPO)
    .option("--base <ref>", "what the branches will be merged into, if not the default branch")
    .option("--json", "print the result as JSON");
}

batchCommand("conflicts")
  .description("find the branches that conflict with the base or with each other")
  .action(lazy(() => import("./commands/conflicts.ts")));

const SETUP = "a shell command that prepares each clean checkout, such as `npm ci`, or `none`";
const RUN =
  "the shell command that must pass, such as `npm test`, in place of the configured or detected checks";
const SANDBOX = "run the commands in bubblewrap, not with your own rights and environment";
const TIMEOUT = ["--timeout <time>", "for each command of each run", "30m"] as const;

batchCommand("verify")
  .description("run the checks on the branches merged together, and name the smallest sets that fail")
  .option("--setup <cmd>", SETUP)
  .option("--run <cmd>", RUN)
  .option("--sandbox", SANDBOX)
  .option(...TIMEOUT)
  .option("--resolve", "settle the conflicts that need no agent, and verify the result")
  .option(
    "--jobs <n>",
    "how many runs at once; without --sandbox, they share ports and files outside the checkout",
    "1",
  )
  .option("--max-runs <n>", "after this many runs, what is left is unverified", String(MAX_RUNS))
  .option("--accept <ref>", "let this branch drop tests or change the checks; repeatable", repeated)
  .action(lazy(() => import("./commands/verify.ts")));

program
  .command("evidence")
  .description("show what the tests prove about a change, and whether it weakens them")
  .argument("<ref>", "a branch or other revision, such as HEAD")
  .option("--repo <dir>", REPO)
  .option("--base <ref>", "what it will be merged into, if not the default branch")
  .option("--json", "print the result as JSON")
  .option("--setup <cmd>", SETUP)
  .option("--run <cmd>", RUN)
  .option("--sandbox", SANDBOX)
  .option(...TIMEOUT)
  .action(lazy(() => import("./commands/evidence.ts")));

program
  .command("init")
  .description("detect and try a repository's checks, and write those that pass to .github/coppice.yml")
  .option("--repo <dir>", REPO)
  .option("--base <ref>", "what to try them on, if not the default branch")
  .option("--setup <cmd>", SETUP)
  .option("--run <cmd>", RUN)
  .option("--sandbox", SANDBOX)
  .option(...TIMEOUT)
  .action(lazy(() => import("./commands/init/init.ts")));
