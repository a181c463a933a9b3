// In a failover, the old primary keeps its connections and refuses their writes. So a connection that finds itself on a
// replica connects again, until its address leads to a primary, and then sends again what was refused.
// This builds on ioredis's inner files, which any release may change. So package.json names one exact version.
import type { ChainableCommander, Redis, RedisOptions } from "ioredis";
import type { ErrorEmitter } from "ioredis/built/connectors/AbstractConnector.js";
import { StandaloneConnector } from "ioredis/built/connectors/index.js";

const ROLE_CHECK_MS = 2000;
const MAX_TRANSACTION_TRIES = 5;

/** A command that gets one of these has changed nothing. In a script, Redis 6.2 puts other words before them. */
const REFUSAL = /\b(READONLY|UNBLOCKED|MASTERDOWN|LOADING)\b/;
/** ioredis's answer for "connect again, and send the command again". */
const RESEND = 2;

/** Turns a replica down before any command is sent to it, so commands wait as they do while Redis is down. */
class PrimaryConnector extends StandaloneConnector {
  private emit?: ErrorEmitter;
  private ending?: object;

  constructor(options: unknown) {
    super(typeof options === "object" && options ? options : {});
  }

  override connect(emit: ErrorEmitter) {
    this.emit = emit;
    return super.connect(emit);
  }

  /** ioredis asks once for each refused command, and each time would add a listener to the socket. */
  override disconnect(): void {
    if (this.ending === this.stream) this.connecting = false;
    else super.disconnect();
    this.ending = this.stream;
  }

  override check({ role }: { role?: string }): boolean {
    if (role !== "slave") return true;
    this.emit?.("error", new Error("REDIS_URL leads to a replica. Work waits until it leads to a primary."));
    return false;
  }
}

/** The connections that BullMQ makes for its blocking reads inherit these. */
export const PRIMARY_ONLY = {
  Connector: PrimaryConnector,
  reconnectOnError: ({ message }) => REFUSAL.test(message) && RESEND,
} satisfies RedisOptions;

/** A connection that only reads or listens is refused nothing, so it has to ask. */
export function watchRole(redis: Redis): Redis {
  let timer: NodeJS.Timeout | undefined;
  async function check(): Promise<void> {
    const asked = timer;
    const info = await redis.info("replication").catch(() => "");
    if (timer !== asked) return;
    if (/^role:slave/m.test(info)) redis.disconnect(true);
    else timer?.refresh();
  }
  return redis
    .on("ready", () => (timer = setTimeout(() => void check(), ROLE_CHECK_MS).unref()))
    .on("close", () => {
      clearTimeout(timer);
      timer = undefined;
    });
}

/** ioredis gives a transaction up if the connection closes among its replies, as it does after a refusal. */
function wasCutOff(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const earlier =
    "previousErrors" in error && Array.isArray(error.previousErrors) ? error.previousErrors : [];
  return error.name === "AbortError" || earlier.some(wasCutOff);
}

/**
 * Makes the writes all at once. Use it in place of `multi()`, which a failover would fail. `add` may be called again.
 * If the connection is cut before Redis's answer arrives, the writes may be made twice. So never add to money with it.
 */
export async function writeTogether(
  redis: Redis,
  add: (writes: ChainableCommander) => unknown,
): Promise<void> {
  for (let tries = 1; ; tries++) {
    // oxlint-disable-next-line no-restricted-properties -- this is the one place that may.
    const writes = redis.multi();
    add(writes);
    try {
      await writes.exec();
      return;
    } catch (error) {
      if (tries === MAX_TRANSACTION_TRIES || !wasCutOff(error)) throw error;
    }
  }
}
