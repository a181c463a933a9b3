import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import type { EnvVars } from "../../../sandbox/contract.ts";
import { findProgram } from "../../../sandbox/program.ts";
import {
  buildSearchPath,
  CERTIFICATE_VARIABLES,
  pickVariables,
  PROXY_VARIABLES,
} from "../../../sandbox/variables.ts";
import { describeFailure, describeNoInstaller, ToolError } from "../causes.ts";

export interface InstallerContext {
  hostEnv: EnvVars;
  /** The installers' folder in the store. It exists, and by default they run in it. */
  cache: string;
  signal: AbortSignal;
}

export interface Installer {
  program: string;
  /** Where its packages come from, for messages. */
  registry: string;
  /** The operator's variables that it gets, besides the common ones. */
  settings: RegExp;
  getVariables(cache: string): Record<string, string>;
  /** What it says of a failure on standard output, in the form of its standard error. */
  readErrors?(stdout: string): string;
  /** Its first group is the line of those errors that gives the cause. */
  cause: RegExp;
}

export const LIST = { verb: "list its versions", minutes: 3 };
export const INSTALL = { verb: "install it", minutes: 15 };

/** With HOME, the installer finds the operator's mirror. Nothing else is passed on, so no secret of the App is. */
const COMMON_VARIABLES = ["HOME", "XDG_CONFIG_HOME", "TMPDIR", "SSL_CERT_DIR", "ALL_PROXY", "all_proxy"];

/**
 * Ends the installer's processes when its input closes. That also happens when Coppice is killed, so no installer goes
 * on writing to a folder in which the next one starts afresh.
 */
const END_WITH_INPUT =
  'exec 3<&0; { read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

/** Under `npx`, PATH starts with the programs of a repository's packages. */
export function findInstaller({ program }: Installer, { PATH = "" }: EnvVars) {
  const folders = PATH.split(":").filter((folder) => !folder.includes("/node_modules/"));
  return findProgram(program, folders.join(":"));
}

function buildInstallerEnv(installer: Installer, hostEnv: EnvVars, cache: string): Record<string, string> {
  const settings = Object.keys(hostEnv).filter((name) => installer.settings.test(name));
  return {
    ...pickVariables(hostEnv, [
      ...COMMON_VARIABLES,
      ...PROXY_VARIABLES,
      ...CERTIFICATE_VARIABLES,
      ...settings,
    ]),
    PATH: buildSearchPath(hostEnv, []).join(":"),
    ...installer.getVariables(cache),
  };
}

/** Returns its standard output. */
export async function runInstaller(
  installer: Installer,
  args: string[],
  { verb, minutes }: typeof LIST,
  { hostEnv, cache, signal }: InstallerContext,
  cwd = cache,
): Promise<string> {
  const program = await findInstaller(installer, hostEnv);
  if (!program) throw new ToolError(describeNoInstaller(installer.program));
  signal.throwIfAborted();
  const child = spawn("/bin/sh", ["-c", END_WITH_INPUT, "coppice-installer", program, ...args], {
    cwd,
    env: buildInstallerEnv(installer, hostEnv, cache),
    detached: true,
  });
  const end = () => void child.stdin.destroy();
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    end();
  }, minutes * 60_000);
  signal.addEventListener("abort", end);
  try {
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    signal.throwIfAborted();
    if (child.exitCode === 0) return stdout;
    const log = `${installer.readErrors?.(stdout) ?? ""}\n${stderr}`.trim();
    const cause = isLate ? `it took more than ${minutes} minutes` : installer.cause.exec(log)?.[1];
    throw new ToolError(describeFailure(`${installer.program} could not ${verb}`, cause ?? ""), log || cause);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", end);
    end();
  }
}
