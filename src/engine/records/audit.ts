import type { Redis } from "ioredis";
import { type AuditEntry, auditEntrySchema } from "../../threads/model/audit.ts";
import { PREFIX } from "../redis/client.ts";

const MAX_ENTRIES = 50_000;

/** Lua: adds `a.auditEntry`, if there is one, to the audit log of the repository `a.repo`. */
export const ADD_AUDIT_ENTRY = `
if a.auditEntry then redis.call('XADD', P .. 'audit:' .. a.repo, 'MAXLEN', '~', ${MAX_ENTRIES}, '*', 'entry', a.auditEntry) end
`;

/** Who commanded what. The store writes each line in the same step as the change that it made. */
export class Audit {
  constructor(private readonly redis: Redis) {}

  /** The latest first. */
  async list(repo: number, max: number): Promise<(AuditEntry & { at: number })[]> {
    const rows = await this.redis.xrevrange(`${PREFIX}audit:${repo}`, "+", "-", "COUNT", max);
    return rows.map(([id, [, json = ""]]) => ({
      at: parseInt(id),
      ...auditEntrySchema.parse(JSON.parse(json)),
    }));
  }
}
