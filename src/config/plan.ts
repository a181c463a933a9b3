import { z } from "zod";
import { agentChoice } from "./harnesses.ts";
import { listOf } from "./lists.ts";
import { tags } from "./tags.ts";

/** Each pair of braces multiplies the patterns that one glob stands for. */
const MOST_ALTERNATIVES = 32;

const isFlat = (text: string) => !/[{}]/.test(text.replaceAll(/\{[^{}]*\}/g, ""));
const alternativesIn = (text: string) =>
  (text.match(/\{[^{}]*\}/g) ?? []).reduce((product, group) => product * group.split(",").length, 1);

export const glob = z
  .string()
  .trim()
  .min(1)
  .max(200)
  .refine(
    (text) => !text.startsWith("!") && !text.split("/").includes("..") && !text.includes("\\"),
    "a path or glob from the repository's root, with no `!`, `..` or backslash",
  )
  .refine(
    (text) => isFlat(text) && alternativesIn(text) <= MOST_ALTERNATIVES,
    `a glob whose braces are closed, are not nested, and give at most ${MOST_ALTERNATIVES} alternatives`,
  );

const ID = "an id of up to 40 letters, digits and dashes";
const id = z.preprocess(
  (value) => (typeof value === "number" ? String(value) : value),
  z.string(ID).regex(/^[a-z\d][\w-]{0,39}$/i, ID),
);

const maybe = <Value extends z.ZodType>(schema: Value) =>
  z.preprocess((value) => (value === null || value === "" ? undefined : value), schema.optional()).optional();

const text = z.string().trim().min(1).max(10_000);

const task = z.strictObject({
  id,
  do: text,
  done: maybe(text),
  owns: listOf(glob, 30).default([]),
  after: listOf(id, 30).default([]),
  harness: maybe(agentChoice),
  "runs-on": maybe(tags),
  role: maybe(z.string().trim().min(1).max(100)),
});

/** What a fenced `coppice` block holds. */
export const planSchema = z.strictObject({
  tasks: z.array(task).nullable(),
  shared: listOf(glob, 30).default([]),
});
