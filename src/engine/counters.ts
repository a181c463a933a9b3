import type { Redis } from "ioredis";
import { PREFIX } from "./redis/client.ts";
import { writeTogether } from "./redis/failover.ts";

const KEY = `${PREFIX}counters`;

export type Counted = "webhooks" | "github_requests" | "runs" | "job_failures";

/** Totals over all processes, for /metrics. Each process adds its own now and then, so a kill loses the last few. */
export class Counters {
  private readonly pending = new Map<string, number>();

  constructor(private readonly redis: Redis) {}

  count(name: Counted, label: string): void {
    const field = `${name} ${label}`;
    this.pending.set(field, (this.pending.get(field) ?? 0) + 1);
  }

  async flush(): Promise<void> {
    if (this.pending.size === 0) return;
    const amounts = [...this.pending];
    this.pending.clear();
    await writeTogether(this.redis, (writes) => {
      for (const [field, amount] of amounts) writes.hincrby(KEY, field, amount);
    });
  }

  async totals(name: Counted): Promise<[label: string, total: number][]> {
    await this.flush();
    return Object.entries(await this.redis.hgetall(KEY)).flatMap(([field, total]): [string, number][] =>
      field.startsWith(`${name} `) ? [[field.slice(name.length + 1), Number(total)]] : [],
    );
  }
}
