import type { Redis } from "ioredis";
import { type Report, reportSchema } from "../../threads/model/batch-reports.ts";
import { PREFIX } from "../redis/client.ts";

const KEPT = 20;
const KEEP_SECONDS = 90 * 24 * 3600;
const keyOf = (repo: number) => `${PREFIX}reports:${repo}`;

/** A repository's latest searches. One that found a culprit is soon followed by one that passes, so several are kept. */
export class Reports {
  constructor(private readonly redis: Redis) {}

  async add(report: Report): Promise<void> {
    const key = keyOf(report.repo);
    await this.redis
      .multi()
      .lpush(key, JSON.stringify(report))
      .ltrim(key, 0, KEPT - 1)
      .expire(key, KEEP_SECONDS)
      .exec();
  }

  /** The latest first. A job that was repeated has added its report twice, and it is given once. */
  async of(repo: number, most = KEPT): Promise<Report[]> {
    const rows = await this.redis.lrange(keyOf(repo), 0, most - 1);
    const reports = rows.map((json) => reportSchema.parse(JSON.parse(json)));
    return reports.filter(({ id }, index) => reports.findIndex((other) => other.id === id) === index);
  }
}
