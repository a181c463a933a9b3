import { z } from "zod";

/** Accepts a list without its brackets, or an empty key. A comma inside braces or brackets is part of a glob. */
function toList(value: unknown): unknown {
  if (typeof value === "string")
    return value.split(/\n|,(?![^{}\n]*\}|[^[\]\n]*\])/).flatMap((one) => one.trim() || []);
  return Array.isArray(value) ? value : [value ?? []].flat();
}

/** For `superRefine`. `check` returns what the text must be, or nothing if the text is valid. */
export const refineWith =
  (check: (text: string) => string | undefined) => (text: string, context: z.RefinementCtx) => {
    const message = check(text);
    if (message) context.addIssue({ code: "custom", message });
  };

/** A group of keys that all have defaults, so that it may be left out. */
export function section<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>>;
export function section(description: string, shape: z.ZodRawShape): z.ZodType {
  return z.strictObject(shape).prefault({}).describe(description);
}

/** A key whose default is not a fixed value. `byDefault` tells the manual's reader what holds without it. */
export const optional = <Schema extends z.ZodType>(schema: Schema, description: string, byDefault: string) =>
  schema.optional().meta({ description, byDefault });

export const flag = (byDefault: boolean, description: string) =>
  z.boolean().default(byDefault).describe(description);

export const trimmed = z.string().trim();
export const textSchema = (max: number) => trimmed.min(1).max(max);

/** The reader turns such a number into the text that was typed, so that `3.10` does not become `3.1`. */
export const spelledNumber = z.number();
export const spelledText = (expected: string) =>
  z.union([z.string(), spelledNumber], expected).transform(String);

export const labelSchema = textSchema(50);

/** The empty pattern in `asText` accepts any text. */
export const listSchema = <Item extends z.ZodType>(item: Item, max: number) =>
  z.preprocess(toList, z.array(item).max(max)).meta({ asText: "" });
