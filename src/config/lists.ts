import { z } from "zod";

const SEVERAL = "a list, as `[a, b]`, since text with a comma could be one item or several";

/** People leave out the brackets around a list of one. */
export const listOf = <Item extends z.ZodType>(item: Item, most: number) =>
  z.preprocess((value, context) => {
    if (typeof value === "string" && /,\s/.test(value.replaceAll(/\{[^{}]*\}/g, "")))
      context.addIssue({ code: "custom", message: SEVERAL });
    return typeof value === "string" || typeof value === "number" ? [value] : value;
  }, z.array(item).max(most));
