import type { Readable, Writable } from "node:stream";
import type { Cap, Caps, Enforcer } from "./caps/contract.ts";

/** A folder or file of the host, and where it appears in the sandbox. */
export interface Mount {
  source: string;
  target: string;
  writable?: boolean;
}

/** Where a process works: all that it sees besides the system's own folders. */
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

export interface Launch {
  command: string[];
  mounts: Mounts;
  limits: Limits;
  /** Added to the sandbox's own few variables. Nothing is inherited. */
  env?: Record<string, string>;
  /** Whether the allow-list proxy is in reach. Without it there is no network at all. With `sandbox: none`, it brings a `PORT`. */
  network?: boolean;
  /** Hosts that this launch may reach, besides those that all may. */
  allow?: string[];
  /** Unix sockets of the host, by the port of 127.0.0.1 that leads to each. Unused with `sandbox: none`. */
  ports?: Record<number, string>;
  /** Whether to mount the program of `command`, with its package, when it lies outside the usual mounts. */
  mountProgram?: boolean;
  /** For git and the shell's tools, which need next to nothing of /etc. Each mount makes a start slower. It has no cap on its size. */
  internal?: boolean;
  /** All of standard input, when it is known beforehand. `Running.stdin` then leads nowhere. */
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

/** When this is known, no process of the launch is left. */
export interface Ended {
  ending: Ending;
  /** Hosts that the process asked for and the allow-list refused. */
  refusedHosts: string[];
}

export interface Finished extends Ended {
  stdout: string;
  /** The last part of standard output and error, as they came. */
  log: string;
}

export interface Running {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  ended: Promise<Ended>;
  /** Ends the whole process tree. */
  stop(): void;
}

export interface Sandbox {
  /** False for `sandbox: none`, where processes see the host's own paths. */
  readonly confined: boolean;
  /** Absent when it has no caps. */
  readonly enforcer?: Enforcer;
  /** The path by which a process knows a mount. */
  pathInside(mount: Mount): string;
  /** Whether a process finds this program on its PATH. */
  hasProgram(this: void, program: string): Promise<boolean>;
  start(launch: Launch): Promise<Running>;
  /** Starts a process, and waits for its end. Without `input`, it reads nothing. */
  run(launch: Launch): Promise<Finished>;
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
  /** Deletes what that launch has written since a time and can do without. Its ending waits for this. */
  makeRoom(sandbox: Sandbox, mounts: Mounts, since: number): Promise<void>;
}

/** Variables of a process. */
export type EnvVars = Record<string, string | undefined>;
