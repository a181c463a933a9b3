import { z } from "zod";
import { textSchema, listSchema } from "./builders.ts";
import { glob } from "./globs.ts";
import { agentChoice } from "./harnesses.ts";
import { tags } from "./tags.ts";

const ID = "an id of up to 40 letters, digits and dashes";
const id = z.preprocess(
  (value) => (typeof value === "number" ? String(value) : value),
  z.string(ID).regex(/^[a-z\d][\w-]{0,39}$/i, ID),
);

const maybe = <Value extends z.ZodType>(schema: Value) =>
  z.preprocess((value) => (value === null || value === "" ? undefined : value), schema.optional()).optional();

const text = textSchema(10_000);

const task = z.strictObject({
  id,
  do: text,
  done: maybe(text),
  owns: listSchema(glob, 30).default([]),
  after: listSchema(id, 30).default([]),
  harness: maybe(agentChoice),
  "runs-on": maybe(tags),
  role: maybe(textSchema(100)),
});

/** What a fenced `coppice` block holds. */
export const planSchema = z.strictObject({
  tasks: z.array(task).nullable(),
  shared: listSchema(glob, 30).default([]),
});
