import type { Readable, Writable } from "node:stream";
import type { Activity } from "./activity.ts";

/** A folder or file of the host, and where it appears in the sandbox. */
export interface Mount {
  source: string;
  target: string;
  writable?: boolean;
}

/** All that a process sees, besides the system's folders. */
export interface Mounts {
  cwd: Mount;
  home: Mount;
  extra: Mount[];
}

export const getWritableMounts = ({ home, cwd, extra }: Mounts) =>
  [home, cwd, ...extra].filter(({ writable }) => writable);

/** Milliseconds, and bytes of standard output and error together. */
export interface Limits {
  time: number;
  silence?: number;
  output?: number;
}

/** The tools and services of one repository. */
export interface Environment {
  /** Differs whenever they do. For cache keys. */
  id: string;
  /** Gives the launch the tools, and has it start the services. */
  apply(launch: Launch): Promise<Launch>;
}

/** One start of a command in a sandbox, with all its processes. */
export interface Launch {
  command: string[];
  mounts: Mounts;
  limits: Limits;
  /** Signs of work besides its output, for `limits.silence`. Up to `toolLimit` in a tool is not silence. */
  watch?: { activity: Activity; toolLimit: number };
  /** Added to the sandbox's own few variables. Nothing is inherited. */
  env?: Record<string, string>;
  environment?: Environment;
  /**
   * Its place among a checkout's commands: 0 for `setup`, and from 1 the checks in order. The services start with the
   * data that the step before left, so that a command which runs again never sees its own.
   */
  step?: number;
  /** Folders that go first on PATH. */
  path?: string[];
  /** Runs in the sandbox, with the command as its last arguments, which it must execute. */
  prefix?: string[];
  /** Gives it the allow-list proxy, or with `sandbox: none` a `PORT`. Otherwise it has no network. */
  network?: boolean;
  /** Hosts that this launch may reach, besides those that all may. */
  allow?: string[];
  /** Maps ports of 127.0.0.1 to unix sockets of the host. Unused with `sandbox: none`. */
  ports?: Record<number, string>;
  /** Ports on which it has servers of its own. An allowed port of the host does not take their place. */
  ownPorts?: number[];
  /**
   * The program of `command` is the worker's, and so is the interpreter that runs it, whatever `path` holds. It is mounted, with
   * its package, when it lies outside the usual mounts.
   */
  mountProgram?: boolean;
  /** For Coppice's own git and shell scripts. They get few mounts, since each one slows the start, and no disk cap. */
  internal?: boolean;
  /** All of standard input, if it is known in advance. `Running.stdin` then discards what is written to it. */
  input?: string | Buffer;
  signal?: AbortSignal;
}

export type Ending =
  | { kind: "exit"; code: number }
  | { kind: "killed"; signal: string }
  | { kind: "limit"; limit: keyof Limits }
  | { kind: "limit"; limit: Cap | "free-disk"; amount: number }
  | { kind: "stopped" };

export const succeeded = (ending: Ending) => ending.kind === "exit" && ending.code === 0;

/** No process of the launch is left at this point. */
export interface Ended {
  ending: Ending;
  /** Hosts that the process asked for and the allow-list refused. */
  refusedHosts: string[];
}

export interface Finished extends Ended {
  stdout: string;
  /** The end of standard output and error, interleaved. */
  log: string;
}

export interface Streams {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
}

export interface Running extends Streams {
  ended: Promise<Ended>;
  /** Ends the whole process tree. */
  stop(): void;
}

export interface Sandbox {
  /** False for `sandbox: none`, where processes see the host's own paths. */
  readonly confined: boolean;
  /** Absent when it has no caps. */
  readonly enforcer?: Enforcer;
  /** The folders on PATH, without `Launch.path`. */
  readonly path: string[];
  pathInside(mount: Mount): string;
  /** Whether this program is on the sandbox's PATH. */
  hasProgram(this: void, program: string): Promise<boolean>;
  start(launch: Launch): Promise<Running>;
  /** Starts a process and waits for it to end. Without `input`, its input is empty. */
  run(launch: Launch): Promise<Finished>;
}

/** Adds mounts to a launch. The path of each is in the variable of its name. */
export function addMounts(
  sandbox: Sandbox,
  { mounts, env }: Pick<Launch, "mounts" | "env">,
  more: Record<string, Mount>,
): Pick<Launch, "mounts" | "env"> {
  const paths = Object.entries(more).map(([name, mount]) => [name, sandbox.pathInside(mount)]);
  return {
    mounts: { ...mounts, extra: [...mounts.extra, ...Object.values(more)] },
    env: { ...env, ...Object.fromEntries(paths) },
  };
}

export interface SandboxSettings {
  kind: "bubblewrap" | "none";
  /** `network.allow` and `mounts` of server.yml. */
  allow: string[];
  mounts: string[];
  /** Paths that no process may see, even where they lie inside a mount. */
  hidden: string[];
  /** For each launch. */
  caps?: Caps;
  /** For all launches together. It needs `caps`. */
  freeDisk?: FreeDisk;
}

export interface FreeDisk {
  /** The launch that leaves fewer bytes than this free on its disk is ended. */
  minBytes: number;
  /** Deletes the files that this launch wrote after `since` and does not need. Its ending is reported afterwards. */
  makeRoom(sandbox: Sandbox, mounts: Mounts, since: number): Promise<void>;
}

export type EnvVars = Record<string, string | undefined>;

/** Bytes of memory, processes with their threads, and bytes in the folders that a launch may write to. */
export interface Caps {
  memory: number;
  processes: number;
  disk: number;
}

export type Cap = keyof Caps;

/** What enforces `memory` and `processes`, and why, if it is not the kernel. */
export type Enforcer = { by: "cgroup" } | { by: "watchdog" | "nothing"; why: string };

/** The processes of a launch at one moment. */
export interface ProcessList {
  /** The /proc folder in which `pids` are valid. */
  proc: string;
  pids: string[];
  tmpfsBytes: number;
}
