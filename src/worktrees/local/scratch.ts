import { mkdtemp, realpath } from "node:fs/promises";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { ConfigError } from "../../text/errors.ts";
import { Scratch } from "../scratch.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export class InterruptedError extends Error {
  readonly exitCode: number;

  constructor(signal: (typeof SIGNALS)[number]) {
    super(`Stopped by ${signal}, with no verdict.`);
    this.exitCode = 128 + constants.signals[signal];
  }
}

/** Runs a task with a temporary folder, which is removed afterwards. A signal to this process aborts the task first. */
export async function inScratch<T>(task: (scratch: Scratch, signal: AbortSignal) => Promise<T>): Promise<T> {
  const interruption = new AbortController();
  const { signal } = interruption;
  const interrupt = (name: (typeof SIGNALS)[number]) => interruption.abort(new InterruptedError(name));
  const root = await mkdtemp(join(tmpdir(), "coppice-verify-")).catch((error: unknown) => {
    throw new ConfigError(
      `Cannot make a temporary folder (${String(error)}). Set TMPDIR to one that you may write to.`,
    );
  });
  for (const name of SIGNALS) process.on(name, interrupt);
  const scratch = new Scratch(await realpath(root));
  try {
    return await task(scratch, signal);
  } finally {
    await scratch.release(root);
    for (const name of SIGNALS) process.off(name, interrupt);
    // Ctrl-C reaches our own git too, whose error would hide the cause.
    signal.throwIfAborted();
  }
}
