import { setTimeout as sleep } from "node:timers/promises";
import { statusOf } from "../errors.ts";

/** Milliseconds before each further try. An outage is left to the job, which holds no worker while it waits. */
const PAUSES = [50, 200, 800];

/** Octokit gives a broken connection the status 500 too. */
export const isPassing = (error: unknown) => (statusOf(error) ?? 0) >= 500;

/** For what is safe to repeat. A job makes dozens of reads, and should not start over for one that failed. */
export async function persistently<Reply>(send: () => Promise<Reply>, mayPass = isPassing): Promise<Reply> {
  for (const pause of PAUSES) {
    try {
      return await send();
    } catch (error) {
      if (!mayPass(error)) throw error;
      await sleep(pause);
    }
  }
  return send();
}

/** `send`, tried once more with a new token if the one at hand has expired. */
export function renewing<Reply>(send: () => Promise<Reply>, dropToken: () => void) {
  return () =>
    send().catch((error: unknown) => {
      if (statusOf(error) !== 401) throw error;
      dropToken();
      return send();
    });
}
