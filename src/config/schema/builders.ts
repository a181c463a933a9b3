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

export const labelSchema = z.string().trim().min(1).max(50);

export const listSchema = <Item extends z.ZodType>(item: Item, max: number) =>
  z.preprocess(toList, z.array(item).max(max)).meta({ asText: "" });
