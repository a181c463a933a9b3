import type { ProbotOctokit } from "probot";
import { z } from "zod";
import { ignoreStatus } from "../errors.ts";

const MAX_PAGES = 300;

/** An attempt's id is too large for a number. */
const attemptSchema = z.object({
  id: z.union([z.bigint(), z.number()]),
  guid: z.string(),
  delivered_at: z.string(),
  status: z.string(),
  status_code: z.number(),
  event: z.string(),
});
type Attempt = z.output<typeof attemptSchema>;
const detailsSchema = z.object({ request: z.object({ payload: z.unknown() }) });

interface FailedDelivery {
  id: bigint | number;
  guid: string;
  event: string;
  at: number;
}

function findFailed(attempts: Attempt[]): FailedDelivery[] {
  const failed = new Map<string, FailedDelivery>();
  const arrived = new Set<string>();
  for (const { id, guid, event, status_code: status, delivered_at } of attempts) {
    if (status >= 200 && status < 300) arrived.add(guid);
    else failed.set(guid, { id, guid, event, at: Date.parse(delivered_at) });
  }
  return [...failed.values()].filter(({ guid }) => !arrived.has(guid)).toReversed();
}

/** GitHub's record of the webhooks that it has sent in the last three days. */
export class Deliveries {
  constructor(private readonly asApp: ProbotOctokit) {}

  /**
   * Undefined if the App has no active webhook. `attempts` come newest first, and may reach further back than `since`.
   * `failed` is oldest first. GitHub's own filter for failures leaves out those that got no answer.
   */
  async listSince(since: number): Promise<{ attempts: Attempt[]; failed: FailedDelivery[] } | undefined> {
    if (!(await ignoreStatus([404], this.asApp.request("GET /app/hook/config")))) return undefined;
    const isRecent = ({ delivered_at }: Attempt) => Date.parse(delivered_at) >= since;
    const attempts: Attempt[] = [];
    let cursor: string | undefined;
    for (let page = 0; page < MAX_PAGES; page++) {
      const { data, headers } = await this.asApp.request("GET /app/hook/deliveries", {
        per_page: 100,
        cursor,
      });
      const listed = z.array(attemptSchema).parse(data);
      attempts.push(...listed);
      const next = /<([^>]+)>; rel="next"/.exec(headers.link ?? "")?.[1];
      cursor = (next && URL.parse(next)?.searchParams.get("cursor")) || undefined;
      if (!cursor || !listed.every(isRecent)) break;
    }
    return { attempts, failed: findFailed(attempts.filter(isRecent)) };
  }

  /** Unlike a redelivery, this works while GitHub cannot reach this server. */
  async fetchPayload({ id }: FailedDelivery): Promise<unknown> {
    const reply = await ignoreStatus([404], this.asApp.request(`GET /app/hook/deliveries/${id}`));
    return detailsSchema.safeParse(reply?.data).data?.request.payload;
  }
}
