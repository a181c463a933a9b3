import { setTimeout as sleep } from "node:timers/promises";
import { getHttpStatus } from "../errors.ts";

/** A longer outage is left to the job's own retries, which hold no worker. */
const RETRY_DELAYS_MS = [20, 200, 800];

/** Octokit gives a broken connection the status 500 too. */
export const isTransient = (error: unknown) => (getHttpStatus(error) ?? 0) >= 500;

/** Only for requests that are safe to repeat. One failed read should not restart a whole job. */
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
