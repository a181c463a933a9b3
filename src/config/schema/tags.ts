import { z } from "zod";
import { listSchema } from "./builders.ts";

const TAG = "a tag of up to 40 letters, digits and dashes, such as gpu";

/** What a worker has, or what work needs of one. */
export const tags = listSchema(
  z
    .string(TAG)
    .trim()
    .toLowerCase()
    .regex(/^[a-z\d][\w.-]{0,39}$/, TAG),
  10,
);
