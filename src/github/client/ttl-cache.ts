import { LRUCache } from "lru-cache";

/** Caches promises, so that callers who ask at the same time share one request. Failures are not cached. */
export class TtlCache<Value> {
  private readonly values: LRUCache<string, Promise<Value>>;

  constructor(ttl: number) {
    this.values = new LRUCache({ ttl, ttlAutopurge: true });
  }

  get(key: string, fetch: () => Promise<Value>): Promise<Value> {
    let value = this.values.get(key);
    if (!value) {
      this.values.set(key, (value = fetch()));
      value.catch(() => this.forget(key));
    }
    return value;
  }

  forget(key: string): void {
    this.values.delete(key);
  }
}
