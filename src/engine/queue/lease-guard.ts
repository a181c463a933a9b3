import { LeaseLostError } from "../store.ts";

/** Both are needed: the steady clock stops while a machine sleeps, and the wall clock can be set back. */
const clocks = () => ({ steady: performance.now(), wall: Date.now() });

/**
 * How long this process may count on a lease. A process that was paused runs its pending callbacks before any timer,
 * so `lost.throwIfAborted` reads the clock itself.
 */
export class LeaseGuard {
  readonly lost: AbortSignal;
  private readonly ending = new AbortController();
  private since = clocks();

  /** Create it before the lease is requested, so that it never outlasts the lease. */
  constructor(private readonly leaseMs: number) {
    const { signal } = this.ending;
    const throwIfAborted = signal.throwIfAborted.bind(signal);
    this.lost = Object.assign(signal, {
      throwIfAborted: () => {
        this.check();
        throwIfAborted();
      },
    });
  }

  /** The lease lasts from when `ask` was sent, however late its answer is read. */
  async renew(ask: () => Promise<boolean>): Promise<void> {
    this.check();
    if (this.lost.aborted) return;
    const sent = clocks();
    if (await ask()) this.since = sent;
    else this.ending.abort(new LeaseLostError());
  }

  private check(): void {
    const { steady, wall } = clocks();
    if (Math.max(steady - this.since.steady, wall - this.since.wall) >= this.leaseMs)
      this.ending.abort(new LeaseLostError());
  }
}

/** A view of `target` that cannot be used once the lease is lost. Documents are also guarded in Redis itself. */
export function fenced<Target extends object>(target: Target, lost: AbortSignal): Target {
  return new Proxy(target, {
    get(_target, name) {
      lost.throwIfAborted();
      const value: unknown = Reflect.get(target, name);
      return typeof value === "function" ? value.bind(target) : value;
    },
  });
}
