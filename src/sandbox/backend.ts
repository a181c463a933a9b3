import type { ChildProcess } from "node:child_process";
import type { ProcessList, Ending, Launch } from "./contract.ts";

export type Descriptors = (number | "pipe")[];

/** All the processes of one launch. */
export interface ProcessTree {
  root: ChildProcess;
  exit: Promise<Ending>;
  /** Makes `root` exit. */
  kill(): void;
  /** Call after `root` has exited. Kills what is left, and waits until it is gone. */
  cleanUp(): Promise<void>;
  listProcesses(this: void): Promise<ProcessList | undefined>;
  refusedHosts(): string[];
}

/** What differs between bubblewrap and `sandbox: none`. */
export interface Backend {
  confined: boolean;
  path: string[];
  hasProgram(this: void, program: string): Promise<boolean>;
  /** `scratch` is the launch's private folder on the host. `commandPrefix` goes before the first program. */
  spawn(launch: Launch, scratch: string, stdio: Descriptors, commandPrefix: string[]): Promise<ProcessTree>;
}

export function waitForExit(child: ChildProcess): Promise<Ending> {
  return new Promise((resolve) => {
    child.once("exit", (code, signal) =>
      resolve(code === null ? { kind: "killed", signal: String(signal) } : { kind: "exit", code }),
    );
  });
}

/** Ignores a process that has already ended. */
export function sendSignal(pid: number | string, signal: NodeJS.Signals): void {
  try {
    process.kill(Number(pid), signal);
  } catch {}
}

/** Through a shell, a missing program is reported in the usual way: by name, with exit code 127. */
export function throughShell(command: string[]): string[] {
  return ["/bin/sh", "-c", 'exec "$@"', "coppice", ...command];
}
