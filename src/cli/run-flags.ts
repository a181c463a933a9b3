import type { LocalSettings } from "../checks/local.ts";
import { duration } from "../config/schema/units.ts";
import { openSandbox } from "../sandbox/open.ts";
import { SandboxUnavailableError } from "../sandbox/probe.ts";
import { ConfigError } from "../text/errors.ts";
import { printable } from "../text/printable.ts";
import { buildUserEnvironment } from "../worktrees/local/environment.ts";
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

/** Where and how commands run. `env` is that of the repository's config. */
export async function openShell(
  { local, scratch, signal }: LocalBatch,
  { time, confined }: ReturnType<typeof parseRunFlags>,
  env?: Record<string, string>,
): Promise<Omit<LocalSettings, "verify">> {
  const kind = confined ? "bubblewrap" : "none";
  const sandbox = await openSandbox({ kind, allow: [], mounts: [], hidden: [] }).catch((error: unknown) => {
    if (!(error instanceof SandboxUnavailableError)) throw error;
    throw new ConfigError([
      `The sandbox cannot run here. ${error.reason}`,
      "Without --sandbox, the command runs with all of your rights.",
    ]);
  });
  const variables = { ...(sandbox.confined ? {} : buildUserEnvironment(process.env)), ...env };
  return { local, scratch, sandbox, signal, time, shell: ["sh", "-c"], env: () => variables };
}
