import { z } from "zod";
import { flag, textSchema, trimmed, labelSchema, listSchema, optional, section } from "./builders.ts";
import { glob } from "./globs.ts";
import { absolutePath } from "./harnesses.ts";
import { sizeText } from "./units.ts";

const PERSON = "a name and an address, as `Name <name@example.com>`";
const person = z
  .string(PERSON)
  .trim()
  .regex(/^[^<>\p{C}\s][^<>\p{C}]*<[^<>\s@]+@[^<>\s@]+>$/u, PERSON);

export function parsePerson(text: string): { name: string; email: string } {
  const [name = "", email = ""] = text.split(/[<>]/);
  return { name: name.trim(), email };
}

const BRANCH = "a branch's name, such as develop";
const REVIEWER = "a login, or a team as org/team";

/** Part of a repository's config. */
export const conventionKeys = {
  base: optional(
    trimmed.regex(/^(?!-)[^\s~^:?*[\\]+$/, BRANCH),
    "The branch where work starts, and its pull request goes",
    "The default branch",
  ),
  commits: section("How Coppice commits", {
    author: optional(person, "The author of commits, as `Name <address>`", "The App"),
    "sign-off": optional(
      z.boolean(),
      "Whether each commit has a `Signed-off-by` line",
      "[Detected](conventions.md#commits)",
    ),
    style: optional(
      textSchema(2000),
      "How commits are worded: `conventional`, or your rule in words",
      "Detected",
    ),
  }),
  "pull-requests": section("How Coppice opens pull requests", {
    labels: listSchema(labelSchema, 20).default([]).describe("Labels for each new pull request"),
    reviewers: listSchema(trimmed.regex(/^@?[\w-]+(\/[\w.-]+)?$/, REVIEWER), 15)
      .default([])
      .describe("Reviewers for each new pull request. A team is `org/team`."),
    draft: flag(false, "Open as a draft, and leave it to a person to mark it ready"),
    assign: flag(true, "Assign whoever asked"),
  }),
  push: section("What may be pushed", {
    protected: listSchema(glob, 100)
      .default([".github/coppice.{yml,yaml}", "./coppice.{yml,yaml}"])
      .describe(
        "Paths whose changes are [held back](conventions.md#what-may-be-pushed). A list replaces the default.",
      ),
    workflows: flag(false, "Let agents change `.github/workflows`"),
    "max-file-size": sizeText.default("10MB").describe("Larger files are held back"),
  }),
};

/** GitHub shows a commit as verified when `committer` is an address of the account that has the key. */
export const signingSchema = z.strictObject({
  key: absolutePath.describe("The path of an SSH key that [signs](conventions.md#commits) every commit"),
  committer: person.describe("The key's owner, as `Name <address>`"),
});
