import { realpath, stat } from "node:fs/promises";
import { type EnvVars, type Launch, type Mount, type Sandbox, succeeded } from "../../sandbox/contract.ts";
import { contains } from "../../sandbox/file-system.ts";
import { ConfigError } from "../../text/errors.ts";
import { lastLines, oneLine } from "./untrusted-text.ts";

/** Where one agent is being installed. */
export interface InstallTarget {
  sandbox: Sandbox;
  /** Empty at first. It has the same path in the sandbox, because installers write that path into files. */
  folder: string;
  /** For downloads and caches. It is deleted afterwards. */
  scratch: Mount;
  env: EnvVars;
  /** Hosts that install scripts may reach, besides those that all sandboxes may. */
  hosts: string[];
  /** The limit for an archive, both packed and unpacked. */
  maxBytes: number;
  /** Milliseconds for one step. */
  time: number;
  signal: AbortSignal;
}

type Step = Pick<Launch, "command" | "env" | "network"> & { mounts?: Mount[] };

/** Runs one step of an installation in the sandbox, and returns its output. `action` starts the error message. */
export async function runStep(target: InstallTarget, action: string, { mounts = [], ...step }: Step) {
  const { sandbox, folder, scratch, hosts, time, signal } = target;
  const { ending, stdout, log, refusedHosts } = await sandbox.run({
    ...step,
    mounts: { cwd: { source: folder, target: folder, writable: true }, home: scratch, extra: mounts },
    allow: hosts,
    limits: { time, output: 2 ** 24 },
    signal,
  });
  signal.throwIfAborted();
  if (succeeded(ending)) return stdout;
  const timedOut = ending.kind === "limit" && ending.limit === "time";
  throw new ConfigError([
    timedOut ? `${action} took longer than \`limits.setup\` of server.yml allows.` : `${action} failed:`,
    // npm names a log in the scratch folder, which is about to be deleted.
    ...lastLines(log.replace(/^.*A complete log of this run.*$/m, "")),
    ...refusedHosts.map(
      (host) => `The sandbox kept it from ${oneLine(host)}. If you trust that host, allow it with --host.`,
    ),
  ]);
}

/** An installer may leave a link to any file of this machine, which the host would then read or mount. */
export async function isInstalledFile({ folder }: InstallTarget, path: string): Promise<boolean> {
  try {
    const real = await realpath(path);
    return contains(await realpath(folder), real) && (await stat(real)).isFile();
  } catch {
    return false;
  }
}
