import { z } from "zod";
import { absolutePath } from "./harnesses.ts";
import { listOf } from "./lists.ts";
import { glob } from "./plan.ts";
import { sizeText } from "./units.ts";

const PERSON = "a name and an address, as `Name <name@example.com>`";
const person = z
  .string(PERSON)
  .trim()
  .regex(/^[^<>\p{C}\s][^<>\p{C}]*<[^<>\s@]+@[^<>\s@]+>$/u, PERSON);

export function personOf(text: string): { name: string; email: string } {
  const [name = "", email = ""] = text.split(/[<>]/);
  return { name: name.trim(), email };
}

const BRANCH = "a branch's name, such as develop";
const REVIEWER = "a login, or a team as org/team";

/** The keys of a repository's config that say how Coppice commits, opens PRs and pushes. */
export const conventionKeys = {
  base: z
    .string()
    .trim()
    .regex(/^(?!-)[^\s~^:?*[\\]+$/, BRANCH)
    .optional(),
  commits: z
    .strictObject({
      author: person.optional(),
      "sign-off": z.boolean().optional(),
      style: z.string().trim().min(1).max(2000).optional(),
    })
    .prefault({}),
  "pull-requests": z
    .strictObject({
      labels: listOf(z.string().trim().min(1).max(50), 20).default([]),
      reviewers: listOf(
        z
          .string()
          .trim()
          .regex(/^@?[\w-]+(\/[\w.-]+)?$/, REVIEWER),
        15,
      ).default([]),
      draft: z.boolean().default(false),
      assign: z.boolean().default(true),
    })
    .prefault({}),
  push: z
    .strictObject({
      protected: listOf(glob, 100).default([
        ".github/workflows/",
        ".github/coppice.{yml,yaml}",
        "coppice.{yml,yaml}",
      ]),
      "max-file-size": sizeText.default("10MB"),
    })
    .prefault({}),
};

/** GitHub shows a commit as verified when `committer` is an address of the account that has the key. */
export const signingSchema = z.strictObject({ key: absolutePath, committer: person });
