import parseDuration from "parse-duration";
import { z } from "zod";
import { refineWith } from "./builders.ts";

/** Makes no-break spaces and full-width digits plain. */
const normalize = (text: string) => text.normalize("NFKC").trim().toLowerCase();
const NUMBER = String.raw`(?:\d+(?:\.\d+)?|\.\d+)`;
const WITHOUT_COMMA =
  "written with no comma, which could mean decimals or thousands. Use a point for decimals";
const hasComma = (text: string) => /\d,\d/.test(text);

/** Node's timers fire at once when given more. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
const DURATION = "a time with its unit, such as 90s, 30m or 2h, of at most 24 days";
const TIME_UNIT = "ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|wks?|weeks?";
const TIME_PART = String.raw`${NUMBER}\s*(?:${TIME_UNIT})(?![a-z])`;
const TIME = new RegExp(String.raw`^${TIME_PART}(?:[\s,]*(?:and\s+)?${TIME_PART})*`);
const MONTHS = /\d\s*(mos?|months?|y|yrs?|years?)\b/;

/** Parses the duration at the start of a text, in milliseconds. */
export function parseLeadingDuration(text: string): { time: number; rest: string } | undefined {
  const words = normalize(text);
  const [written] = TIME.exec(words) ?? [];
  if (!written) return undefined;
  const rest = words.slice(written.length);
  const time = parseDuration(written.replaceAll(/,|and/g, " ")) ?? 0;
  // In `1h30` and `1d 2 months`, the rest is part of the duration, and is not valid.
  const isIncomplete = /^(\d|[ ,]*(and )?[\d.]+ *($|\n|(mos?|months?|years?)\b))/.test(rest);
  return time > 0 && time <= MAX_TIMER_MS && !isIncomplete ? { time, rest } : undefined;
}

function checkDuration(text: string): string | undefined {
  if (parseLeadingDuration(text)?.rest === "") return undefined;
  if (MONTHS.test(normalize(text)))
    return "a time of at most 24 days, such as 14d. Months and years have no one length";
  if (hasComma(text)) return WITHOUT_COMMA;
  return /\d$/.test(normalize(text))
    ? "a time with a unit after each number, such as 30m or 1h 30m"
    : DURATION;
}

/** Stays text, for a config that is stored and read again. `duration` gives its milliseconds. */
export const durationText = z
  .string(DURATION)
  .superRefine(refineWith(checkDuration))
  .meta({ asText: `${TIME.source}$` });
export const duration = durationText.transform((text) => parseLeadingDuration(text)?.time ?? 0);

const SIZE = "a size with its unit, such as 500KB, 50MB or 10GB";
const BYTES = new RegExp(
  String.raw`^(${NUMBER})\s*(b|bytes?|[kmgt](?:i?b|i)?|(?:kilo|mega|giga|tera)bytes?)$`,
);

function parseSize(text: string): number {
  const [, number = "0", unit = "b"] = BYTES.exec(normalize(text)) ?? [];
  return Math.round(Number(number) * 1024 ** "bkmgt".indexOf(unit.charAt(0)));
}

function checkSize(text: string): string | undefined {
  if (parseSize(text) > 0) return undefined;
  return hasComma(text) ? WITHOUT_COMMA : SIZE;
}

/** Stays text, for a config that is stored and read again. `size` gives its bytes. */
export const sizeText = z.string(SIZE).superRefine(refineWith(checkSize)).meta({ asText: BYTES.source });
export const size = sizeText.transform(parseSize);

const TOKENS = "a number of tokens, such as 500000, 500K or 10M";
const TOKEN_COUNT =
  /^(\d+(?:\.\d+)?|[1-9]\d{0,2}(?:,\d{3})+(?= tokens))\s*(k|m|b|million|billion)?(?:\s*tokens)?$/;

function parseTokenCount(text: string): number | undefined {
  const [, number, unit = " "] = TOKEN_COUNT.exec(normalize(text)) ?? [];
  if (!number) return undefined;
  return Math.round(Number(number.replaceAll(",", "")) * 1000 ** " kmb".indexOf(unit.charAt(0)));
}

export const tokens = z
  .preprocess(
    (value) => (typeof value === "string" ? (parseTokenCount(value) ?? value) : value),
    z.int(TOKENS).positive(TOKENS),
  )
  .meta({ asText: TOKEN_COUNT.source });

const DOLLARS = "an amount in US dollars, such as 5, $2.50 or 5 USD";
const MONEY = new RegExp(String.raw`^(?:us\$|\$|usd)?\s*(${NUMBER})\s*(?:\$|usd|(?:us )?dollars?)?$`);
/** A dollar sign or a decimal point shows that the commas separate thousands. */
const THOUSANDS = /^\$\s*[1-9]\d{0,2}(,\d{3})+(?![\d,])|^[1-9]\d{0,2}(,\d{3})+\.\d/;

function parseDollars(value: unknown, context: z.RefinementCtx): unknown {
  if (typeof value !== "string") return value;
  const text = normalize(value).replace(THOUSANDS, (number) => number.replaceAll(",", ""));
  const [, amount] = MONEY.exec(text) ?? [];
  if (!amount) context.addIssue({ code: "custom", message: hasComma(text) ? WITHOUT_COMMA : DOLLARS });
  return Number(amount);
}

const asText = `${MONEY.source}|${THOUSANDS.source}`;
export const dollars = z.preprocess(parseDollars, z.number().positive()).meta({ asText });
export const dollarsOrZero = z.preprocess(parseDollars, z.number().min(0)).meta({ asText });
