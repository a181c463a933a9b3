import type { Redis } from "ioredis";
import { type BatchReport, batchReportSchema } from "../../threads/model/batch-status.ts";
import { PREFIX } from "../redis/client.ts";
import { writeTogether } from "../redis/failover.ts";

const MAX_REPORTS = 20;
const KEEP_SECONDS = 90 * 24 * 3600;
export const getReportsKey = (repo: number) => `${PREFIX}reports:${repo}`;

/** A repository's latest batch reports. One that found a culprit is soon followed by one that passes, so several are kept. */
export class Reports {
  constructor(private readonly redis: Redis) {}

  async add(report: BatchReport): Promise<void> {
    const key = getReportsKey(report.repo);
    await writeTogether(this.redis, (writes) =>
      writes
        .lpush(key, JSON.stringify(report))
        .ltrim(key, 0, MAX_REPORTS - 1)
        .expire(key, KEEP_SECONDS),
    );
  }

  /** The latest first. Drops the duplicates that a repeated job adds. */
  async list(repo: number, max = MAX_REPORTS): Promise<BatchReport[]> {
    const rows = await this.redis.lrange(getReportsKey(repo), 0, max - 1);
    const reports = rows.map((json) => batchReportSchema.parse(JSON.parse(json)));
    return reports.filter(({ id }, index) => reports.findIndex((other) => other.id === id) === index);
  }
}
