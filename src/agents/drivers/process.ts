import type { Ended, Running } from "../../sandbox/contract.ts";

const INTERRUPT_TIMEOUT_MS = 1500;
const EXIT_TIMEOUT_MS = 1200;

/** Calls `interrupt` when `signal` aborts, and kills the process if it does not then exit. */
export function interruptOn(
  signal: AbortSignal,
  running: Running,
  interrupt: () => void,
  timeout = INTERRUPT_TIMEOUT_MS,
): void {
  let timer: NodeJS.Timeout | undefined;
  function onAbort(): void {
    timer = setTimeout(() => running.stop(), timeout);
    interrupt();
  }
  if (signal.aborted) onAbort();
  else signal.addEventListener("abort", onAbort);
  void running.ended.finally(() => {
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
  });
}

/** Closes the process's input, so that it saves its conversation and exits. Kills it if it does not. */
export async function shutDown(running: Running, timeout = EXIT_TIMEOUT_MS): Promise<Ended> {
  const timer = setTimeout(() => running.stop(), timeout);
  running.stdin.end();
  return running.ended.finally(() => clearTimeout(timer));
}
