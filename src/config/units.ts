import parseDuration from "parse-duration";
import { z } from "zod";

/** Node's timers fire at once when given more. */
const LONGEST_TIMER = 2 ** 31 - 1;
const DURATION = "a time with its unit, such as 90s, 30m or 2h, of at most 24 days";
const SIZE = "a size with its unit, such as 500KB, 50MB or 10GB";
const BYTES = { kb: 2 ** 10, mb: 2 ** 20, gb: 2 ** 30 };

/** Gives milliseconds. */
export const duration = z
  .string(DURATION)
  .regex(/^(\d+(\.\d+)?\s*(ms|s|m|h|d)\s*)+$/, DURATION)
  .transform((text) => parseDuration(text) ?? 0)
  .refine((time) => time > 0 && time <= LONGEST_TIMER, DURATION);

/** Stays text, for a config that is stored and read again. `duration` gives its milliseconds. */
export const durationText = z.string(DURATION).refine((text) => duration.safeParse(text).success, DURATION);

/** Gives bytes. */
export const size = z
  .string(SIZE)
  .regex(/^\d+(\.\d+)?\s*[kmg]b$/i, SIZE)
  .transform((text) =>
    Math.round(parseFloat(text) * BYTES[z.enum(["kb", "mb", "gb"]).parse(text.slice(-2).toLowerCase())]),
  )
  .refine((bytes) => bytes > 0, SIZE);

const TOKENS = "a number of tokens, such as 500000, 500K or 10M";
const TIMES = { k: 1e3, m: 1e6, b: 1e9 };

function tokensIn(text: string): number {
  const unit = z.enum(["k", "m", "b"]).safeParse(text.slice(-1).toLowerCase()).data;
  return Math.round(parseFloat(text) * (unit ? TIMES[unit] : 1));
}

export const tokens = z.preprocess(
  (value) => (typeof value === "string" && /^\d+(\.\d+)?\s*[kmb]?$/i.test(value) ? tokensIn(value) : value),
  z.int(TOKENS).positive(TOKENS),
);

/** Stays text, for a config that is stored and read again. `size` gives its bytes. */
export const sizeText = z.string(SIZE).refine((text) => size.safeParse(text).success, SIZE);
