import type { ProbotOctokit } from "probot";
import { z } from "zod";
import { ignoreStatus } from "../errors.ts";

const MAX_PAGES = 300;

/** An attempt's id is too large for a number. */
const attemptSchema = z.object({
  id: z.union([z.bigint(), z.number()]),
  guid: z.string(),
  delivered_at: z.string(),
  status_code: z.number(),
  event: z.string(),
});
const detailsSchema = z.object({ request: z.object({ payload: z.unknown() }) });

interface FailedDelivery {
  id: bigint | number;
  guid: string;
  event: string;
  at: number;
}

/** GitHub's record of the webhooks that it has sent in the last three days. */
export class Deliveries {
  constructor(private readonly asApp: ProbotOctokit) {}

  /** Oldest first. GitHub's own filter for failures leaves out those that got no answer. */
  async listFailedSince(since: number): Promise<FailedDelivery[]> {
    const failed = new Map<string, FailedDelivery>();
    const arrived = new Set<string>();
    let cursor: string | undefined;
    for (let page = 0; page < MAX_PAGES; page++) {
      const { data, headers } = await this.asApp.request("GET /app/hook/deliveries", {
        per_page: 100,
        cursor,
      });
      const attempts = z.array(attemptSchema).parse(data);
      const recent = attempts.filter(({ delivered_at }) => Date.parse(delivered_at) >= since);
      for (const { id, guid, event, status_code: status, delivered_at } of recent) {
        if (status >= 200 && status < 300) arrived.add(guid);
        else failed.set(guid, { id, guid, event, at: Date.parse(delivered_at) });
      }
      const next = /<([^>]+)>; rel="next"/.exec(headers.link ?? "")?.[1];
      cursor = (next && URL.parse(next)?.searchParams.get("cursor")) || undefined;
      if (!cursor || recent.length < attempts.length) break;
    }
    return [...failed.values()].filter(({ guid }) => !arrived.has(guid)).toReversed();
  }

  /** Unlike a redelivery, this works while GitHub cannot reach this server. */
  async fetchPayload({ id }: FailedDelivery): Promise<unknown> {
    const reply = await ignoreStatus([404], this.asApp.request(`GET /app/hook/deliveries/${id}`));
    return detailsSchema.safeParse(reply?.data).data?.request.payload;
  }
}
