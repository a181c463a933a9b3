import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { type Claim, LEASE, type Lease, type Outbox, type WakeUp } from "./outbox.ts";
import { Tenure } from "./tenure.ts";

const LONGEST_BACK_OFF = 5 * 60_000;

export interface Task extends Claim {
  lease: Lease;
  /** Aborts when the lease is lost. From then on the job may change nothing. */
  lost: AbortSignal;
  /** Aborts when the process is asked to stop. The job saves what it has, and ends soon. */
  closing: AbortSignal;
}

/**
 * Nothing when the effect is done. `wait` brings it back after that many milliseconds, on a worker that has what it
 * `needs`, and `retry` backs off.
 */
export type Performed = void | { wait: number; needs?: string[] } | "retry";
export type Performer = (task: Task) => Promise<Performed>;

interface Setting {
  outbox: Outbox;
  performer: Performer;
  /** For a queue whose effects are placed. */
  worker?: string;
  closing: AbortSignal;
  log: Logger;
}

/** Does one effect under a lease, if it may start now. Gives the effect again if it is due again. */
export async function perform(
  id: string,
  { outbox, performer, worker, closing, log }: Setting,
): Promise<WakeUp[]> {
  const lease = { id, token: randomUUID() };
  const tenure = new Tenure();
  const claim = await outbox.claim(lease, worker);
  if (!claim) return [];

  const renewal = setInterval(() => {
    tenure
      .renew(() => outbox.renew(lease))
      .catch((error: unknown) => log.warn({ err: error, effect: id }, "Could not renew a lease"));
  }, LEASE / 5);

  let performed: Performed;
  try {
    performed = await performer({ ...claim, lease, lost: tenure.lost, closing });
  } catch (error) {
    if (!tenure.lost.aborted) log.error({ err: error, effect: id }, "A job failed, and will be tried again");
    performed = "retry";
  } finally {
    clearInterval(renewal);
  }
  if (performed === "retry") {
    const after = Math.min(LONGEST_BACK_OFF, 500 * 2 ** claim.tries);
    return outbox.release(lease, claim.version, { after, counts: true });
  }
  const again = performed && {
    after: Math.ceil(performed.wait),
    counts: false,
    needs: performed.needs?.join(" "),
  };
  return outbox.release(lease, claim.version, again || undefined);
}
