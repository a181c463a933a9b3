import type { Effect, EffectOf, EffectType } from "../../threads/model/effects.ts";

/** Long work, which admission gives to one chosen worker. It never holds up a status comment. */
export const LONG_QUEUES = ["runs", "checks", "batches", "landings", "trials"] as const;
export type LongQueue = (typeof LONG_QUEUES)[number];
/** Any worker takes `pushes`. Any process takes `short`, so its effects cannot use git. */
export type QueueName = LongQueue | "pushes" | "short";

export const isLong = (queue: QueueName) => LONG_QUEUES.some((name) => name === queue);

/** How one type of effect is queued. */
export interface QueuePolicy<Type extends EffectType> {
  /** Of a document's effects with the same type and key, the latest replaces the others, and one runs at a time. */
  key: "one per document" | ((effect: EffectOf<Type>) => string | number);
  queue: QueueName;
  /** A job waits while its queue holds any of a higher priority. What a person waits for is `urgent`. */
  priority: "urgent" | "normal" | "low";
  /** With the back-off, 12 tries last about 20 minutes and 24 about 80. */
  tries: number;
}

export type QueuePolicies = { [Type in EffectType]: QueuePolicy<Type> };

/** In milliseconds. */
export interface Timers {
  /** A worker that has not renewed its lease for this long counts as dead. */
  lease: number;
  /** The back-off after a failed try is this, doubled once for each try so far. */
  retry: number;
}

export const DEFAULT_TIMERS: Timers = { lease: 10_000, retry: 500 };

/** As in `run/12-a`. */
export function effectKey(policies: QueuePolicies, effect: Effect): string {
  const build = <Type extends EffectType>(type: Type, typed: EffectOf<Type>) => {
    const { key } = policies[type];
    return key === "one per document" ? type : `${type}/${key(typed)}`;
  };
  return build(effect.type, effect);
}
