import { z } from "zod";
import type { Repo } from "../state/state.ts";
import { validationError } from "../api-error.ts";

export const mergeMethods = z
  .object({
    allow_merge_commit: z.boolean(),
    allow_squash_merge: z.boolean(),
    allow_rebase_merge: z.boolean(),
  })
  .partial();

export function allowedAfter(
  request: z.output<typeof mergeMethods>,
  before?: Repo["allows"],
): Repo["allows"] {
  const allows = {
    merge: request.allow_merge_commit ?? before?.merge ?? true,
    squash: request.allow_squash_merge ?? before?.squash ?? true,
    rebase: request.allow_rebase_merge ?? before?.rebase ?? true,
  };
  if (Object.values(allows).includes(true)) return allows;
  throw validationError("Repository", { message: "Sorry, you need to allow at least one merge strategy." });
}
