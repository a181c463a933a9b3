import { z } from "zod";

/** People leave out the brackets around a list, or leave a key empty. A comma within braces or brackets belongs to its glob. */
function toList(value: unknown): unknown {
  if (typeof value === "string")
    return value.split(/\n|,(?![^{}\n]*\}|[^[\]\n]*\])/).flatMap((one) => one.trim() || []);
  return Array.isArray(value) ? value : [value ?? []].flat();
}

export const listSchema = <Item extends z.ZodType>(item: Item, most: number) =>
  z.preprocess(toList, z.array(item).max(most)).meta({ asText: "" });
