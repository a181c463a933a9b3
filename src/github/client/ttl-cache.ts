/** Values that are fetched once for all who ask at the same time, and kept for a while. A failure is not kept. */
export class TtlCache<Value> {
  private readonly entries = new Map<string, { value: Promise<Value>; until: number }>();

  constructor(private readonly lifetime: number) {}

  get(key: string, fetch: () => Promise<Value>): Promise<Value> {
    const entry = this.entries.get(key);
    if (entry && entry.until > Date.now()) return entry.value;
    // Entries lie in the order of their expiry.
    for (const [old, { until }] of this.entries) {
      if (until > Date.now()) break;
      this.forget(old);
    }
    const value = fetch();
    this.entries.set(key, { value, until: Date.now() + this.lifetime });
    value.catch(() => this.forget(key));
    return value;
  }

  forget(key: string): void {
    this.entries.delete(key);
  }
}
