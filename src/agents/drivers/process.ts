import type { Ended, Running } from "../../sandbox/contract.ts";

/** Milliseconds for an agent to answer an interrupt, and to save its conversation and exit. */
const INTERRUPT_TIMEOUT_MS = 1500;
const EXIT_TIMEOUT_MS = 1200;

/** Calls `interrupt` on the signal, and ends the process if that does not. */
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

/** Asks the process to exit by closing its input, and ends it if it does not. */
export async function shutDown(running: Running, timeout = EXIT_TIMEOUT_MS): Promise<Ended> {
  const timer = setTimeout(() => running.stop(), timeout);
  running.stdin.end();
  return running.ended.finally(() => clearTimeout(timer));
}
