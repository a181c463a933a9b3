import { describeNoChecks, type NoChecks } from "../checks/local-commands.ts";
import type { ChecksRequest } from "../checks/local-open.ts";
import { REPOSITORY_CONFIG_PATH } from "../config/schema/repository.ts";
import { duration } from "../config/schema/units.ts";
import { openSandbox } from "../sandbox/open.ts";
import { SandboxUnavailableError } from "../sandbox/probe.ts";
import { ConfigError } from "../text/errors.ts";
import { printable } from "../text/printable.ts";
import { buildUserEnvironment } from "../worktrees/local/environment.ts";
import type { Tip } from "../worktrees/local/repository.ts";
import { quoteIfNeeded } from "./terminal.ts";
import type { BatchFlags, LocalBatch } from "./with-batch.ts";

/** The flags of the commands that run a project's checks. */
export interface RunFlags extends BatchFlags {
  setup?: string;
  run?: string;
  sandbox?: boolean;
  timeout: string;
}

/** Writes to standard error, which keeps the result apart from progress and warnings. */
export const note = (text: string) => console.error(printable(text));

export function parseRunFlags({ run, timeout, sandbox }: RunFlags): { time: number; confined?: boolean } {
  const time = duration.safeParse(/^[\d.]+$/.test(timeout) ? `${timeout}s` : timeout).data;
  if (run?.trim() === "") throw new ConfigError("--run is empty. Give it a command, as in --run 'npm test'.");
  if (!time) throw new ConfigError(`--timeout takes a time such as 90s, 30m or 2h, and got \`${timeout}\`.`);
  return { time, confined: sandbox };
}

const ADVICE: ChecksRequest["advise"] = (kind, revision) =>
  kind === "lfs"
    ? `Run \`git lfs fetch origin ${quoteIfNeeded(revision)}\`, then try again. If the server lacks the file, its author must push it.`
    : `Run \`git submodule update --init --recursive\` in a checkout of ${revision}, then try again.`;

/** How the command line runs checks. `tips` are the commits that it is going to check out, alone or merged. */
export async function buildRequest(
  { batch, repository, defaultBranch, local, scratch, signal }: LocalBatch,
  { time, confined }: ReturnType<typeof parseRunFlags>,
  tips: Tip[],
): Promise<ChecksRequest> {
  const kind = confined ? "bubblewrap" : "none";
  const sandbox = await openSandbox({ kind, allow: [], mounts: [], hidden: [] }).catch((error: unknown) => {
    if (!(error instanceof SandboxUnavailableError)) throw error;
    throw new ConfigError([
      `The sandbox cannot run here. ${error.reason}`,
      "Without --sandbox, the command runs with all of your rights.",
    ]);
  });
  const variables = sandbox.confined ? {} : buildUserEnvironment(process.env);
  return {
    local,
    scratch,
    sandbox,
    signal,
    time,
    base: batch.base,
    tips,
    defaultBranch,
    origin: await repository.readOrigin(),
    env: () => variables,
    note,
    advise: ADVICE,
    runName: "--run",
  };
}

/** The one thing to do when there is no command to run. */
export function adviseOnNoChecks(why: NoChecks, base: string): string {
  return `${describeNoChecks(why, base)} Name the command, as in --run 'npm test', or set \`verify\` in its ${REPOSITORY_CONFIG_PATH}.`;
}
