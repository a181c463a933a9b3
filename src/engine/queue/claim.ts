import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import type { Again, StoredClaim, Lease, Outbox, Pending } from "./outbox.ts";
import { LeaseGuard } from "./lease-guard.ts";

const MAX_BACK_OFF_MS = 5 * 60_000;

export interface Claim extends StoredClaim {
  lease: Lease;
  /** Aborts when the lease is lost. From then on the job may change nothing. */
  lost: AbortSignal;
  /** Aborts when the process is asked to stop. The job saves what it has, and ends soon. */
  closing: AbortSignal;
}

/**
 * Nothing when the effect is done. `wait` brings it back after that many milliseconds, on a worker that has what it
 * `needs`. `retry` and `failed` give an error: the first backs off, and the second ends the effect with a failed job.
 */
export type JobResult = void | { wait: number; needs?: string[] } | { retry: unknown } | { failed: unknown };
export type JobHandler = (claim: Claim) => Promise<JobResult>;

interface Settings {
  outbox: Outbox;
  handler: JobHandler;
  /** The worker that admission has chosen, for long work. */
  worker?: string;
  closing: AbortSignal;
  log: Logger;
}

export const getBackOff = (first: number, tries: number) => Math.min(MAX_BACK_OFF_MS, first * 2 ** tries);

/** Tries one effect under a lease, if it may start now. `next` is there while the effect is still to be done. */
export async function runWithLease(
  id: string,
  { outbox, handler, worker, closing, log }: Settings,
): Promise<{ next?: Pending; error?: unknown }> {
  const lease = { id, token: randomUUID() };
  const guard = new LeaseGuard(outbox.timers.lease);
  const claim = await outbox.claim(lease, worker);
  if (!claim || "delay" in claim) return { next: claim };

  const renewal = setInterval(() => {
    guard
      .renew(() => outbox.renew(lease))
      .catch((error: unknown) => log.warn({ err: error, effect: id }, "Could not renew a lease"));
  }, outbox.timers.lease / 5);

  const result = await handler({ ...claim, lease, lost: guard.lost, closing })
    .catch((error: unknown) => {
      if (!guard.lost.aborted) log.error({ err: error, effect: id }, "A job failed, and will be tried again");
      return { retry: error };
    })
    .finally(() => clearInterval(renewal));

  const release = (again?: Again) => outbox.release(lease, claim.version, again);
  if (!result) return { next: await release() };
  if ("failed" in result) return { next: await release(), error: result.failed };
  if ("wait" in result)
    return {
      next: await release({
        delay: Math.ceil(result.wait),
        isCounted: false,
        needs: result.needs?.join(" "),
      }),
    };
  const next = await release({ delay: getBackOff(outbox.timers.retry, claim.tries), isCounted: true });
  // With no `next`, the lease was lost, and the job is another worker's.
  return { next, error: next && result.retry };
}
