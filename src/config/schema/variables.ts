import { z } from "zod";

const NAME = "letters, digits and underscores, with no digit first";
const VALUE = "text, a number, `true` or `false`";
const RESERVED_NAMES = /^(PATH|HOME|TMPDIR|COPPICE_\w*|(\w+_)?(HTTPS?|ALL|NO)_PROXY)$/i;

const name = z
  .string()
  .regex(/^[a-z_]\w{0,199}$/i, NAME)
  .refine(
    (text) => !RESERVED_NAMES.test(text),
    "another name, or set it within a command: Coppice sets PATH, HOME, TMPDIR, COPPICE_* and the proxies",
  );

const value = z
  .union([z.string(), z.number(), z.boolean()], VALUE)
  .transform(String)
  .refine(
    (text) => text.length <= 4000 && !text.includes("\0"),
    "text of at most 4000 characters, with no NUL",
  );

/** Sorted, since it is part of cache keys. */
export const variablesSchema = z
  .record(name, value)
  .refine((all) => JSON.stringify(all).length <= 32_000, "at most 32,000 characters in all")
  .transform((all) => Object.fromEntries(Object.entries(all).toSorted(([a], [b]) => (a < b ? -1 : 1))));
