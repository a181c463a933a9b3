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
