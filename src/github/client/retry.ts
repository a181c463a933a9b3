import { setTimeout as sleep } from "node:timers/promises";
import { getHttpStatus } from "../errors.ts";

/** Milliseconds before each further try. An outage is left to the job, which holds no worker while it waits. */
const RETRY_DELAYS_MS = [50, 200, 800];

/** Octokit gives a broken connection the status 500 too. */
export const isTransient = (error: unknown) => (getHttpStatus(error) ?? 0) >= 500;

/** For what is safe to repeat. A job makes dozens of reads, and should not start over for one that failed. */
export async function withRetry<Reply>(
  send: () => Promise<Reply>,
  shouldRetry = isTransient,
): Promise<Reply> {
  for (const delay of RETRY_DELAYS_MS) {
    try {
      return await send();
    } catch (error) {
      if (!shouldRetry(error)) throw error;
      await sleep(delay);
    }
  }
  return send();
}

/** `send`, tried once more with a new token if the one at hand has expired. */
export function withTokenRefresh<Reply>(send: () => Promise<Reply>, dropToken: () => void) {
  return () =>
    send().catch((error: unknown) => {
      if (getHttpStatus(error) !== 401) throw error;
      dropToken();
      return send();
    });
}
