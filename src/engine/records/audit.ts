import type { Redis } from "ioredis";
import { type AuditEntry, auditEntrySchema } from "../../threads/model/audit.ts";
import { PREFIX } from "../redis/client.ts";

const MAX_ENTRIES = 50_000;

/** Lua: adds `a.deed`, if there is one, to the record of the repository `a.repo`. */
export const ADD_AUDIT_ENTRY = `
if a.deed then redis.call('XADD', P .. 'audit:' .. a.repo, 'MAXLEN', '~', ${MAX_ENTRIES}, '*', 'deed', a.deed) end
`;

/** Who commanded what. The store writes each line in the same step as the change that it made. */
export class Audit {
  constructor(private readonly redis: Redis) {}

  /** The latest first. */
  async list(repo: number, most: number): Promise<(AuditEntry & { at: number })[]> {
    const rows = await this.redis.xrevrange(`${PREFIX}audit:${repo}`, "+", "-", "COUNT", most);
    return rows.map(([id, [, json = ""]]) => ({
      at: parseInt(id),
      ...auditEntrySchema.parse(JSON.parse(json)),
    }));
  }
}
