import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { type Claim, LEASE, type Lease, type Outbox, type WakeUp } from "./outbox.ts";
import { LeaseLost } from "./store.ts";

const LONGEST_BACK_OFF = 5 * 60_000;

export interface Task extends Claim {
  lease: Lease;
  /** Aborts when the lease is lost. From then on the job may change nothing. */
  lost: AbortSignal;
  /** Aborts when the process is asked to stop. The job saves what it has, and ends soon. */
  closing: AbortSignal;
}

/** Nothing when the effect is done. `wait` brings it back after that many milliseconds, and `retry` backs off. */
export type Performed = void | { wait: number } | "retry";
export type Performer = (task: Task) => Promise<Performed>;

/** Does one effect under a lease, if it may start now. Gives the effects that its end sets free. */
export async function perform(
  id: string,
  {
    outbox,
    performer,
    closing,
    log,
  }: { outbox: Outbox; performer: Performer; closing: AbortSignal; log: Logger },
): Promise<WakeUp[]> {
  const lease = { id, token: randomUUID() };
  const claim = await outbox.claim(lease);
  if (!claim) return [];

  const lost = new AbortController();
  // Also when Redis does not answer: by then another worker may hold the lease.
  const expiry = setTimeout(() => lost.abort(new LeaseLost()), LEASE);
  const renewal = setInterval(() => {
    outbox.renew(lease).then(
      (held) => (held ? expiry.refresh() : lost.abort(new LeaseLost())),
      (error: unknown) => log.warn({ err: error, effect: id }, "Could not renew a lease"),
    );
  }, LEASE / 5);

  let performed: Performed;
  try {
    performed = await performer({ ...claim, lease, lost: lost.signal, closing });
  } catch (error) {
    log.error({ err: error, effect: id }, "A job failed, and will be tried again");
    performed = "retry";
  } finally {
    clearInterval(renewal);
    clearTimeout(expiry);
  }
  if (performed === "retry") {
    const after = Math.min(LONGEST_BACK_OFF, 500 * 2 ** claim.tries);
    return outbox.release(lease, claim.version, { after, counts: true });
  }
  return outbox.release(
    lease,
    claim.version,
    performed ? { after: Math.ceil(performed.wait), counts: false } : undefined,
  );
}
