import type { Redis } from "ioredis";
import { type Deed, deedSchema } from "../../threads/model/audit.ts";
import { PREFIX } from "../redis/client.ts";

const KEPT = 50_000;

/** Lua: adds `a.deed`, if there is one, to the record of the repository `a.repo`. */
export const RECORD = `
if a.deed then redis.call('XADD', P .. 'audit:' .. a.repo, 'MAXLEN', '~', ${KEPT}, '*', 'deed', a.deed) end
`;

/** Who commanded what. The store writes each line in the same step as the change that it made. */
export class Audit {
  constructor(private readonly redis: Redis) {}

  /** The latest first. */
  async of(repo: number, most: number): Promise<(Deed & { at: number })[]> {
    const rows = await this.redis.xrevrange(`${PREFIX}audit:${repo}`, "+", "-", "COUNT", most);
    return rows.map(([id, [, json = ""]]) => ({ at: parseInt(id), ...deedSchema.parse(JSON.parse(json)) }));
  }
}
