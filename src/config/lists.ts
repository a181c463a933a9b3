import { z } from "zod";

/** People leave out the brackets around a list, or leave a key empty. A comma within braces belongs to its glob. */
function asList(value: unknown): unknown {
  if (typeof value === "string") return value.split(/,(?![^{}]*\})/).flatMap((one) => one.trim() || []);
  return Array.isArray(value) ? value : [value ?? []].flat();
}

export const listOf = <Item extends z.ZodType>(item: Item, most: number) =>
  z.preprocess(asList, z.array(item).max(most)).meta({ asText: "" });
