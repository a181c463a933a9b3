import { readFileSync } from "node:fs";
import { z } from "zod";
import { ConfigError } from "../src/text/errors.ts";

export type Event = { name: string } & Trigger;

/** `branch` is the queue's own for this commit, and `parent` is the commit that it was made on. */
export interface MergeGroup {
  branch?: string;
  parent?: string;
}

type Trigger =
  /** `head` is the commit that the job's check belongs to. The branch may have newer ones. */
  | { kind: "pull"; number: number; head?: string }
  /** A merged pull request, a push, or a merge queue's commit. */
  | { kind: "merged"; group?: MergeGroup; branch: string; commit: string; number?: number }
  | { kind: "nothing-to-verify"; why: string }
  | { kind: "other" };

const payloadSchema = z.object({
  ref: z.string().nullish(),
  after: z.string().optional(),
  merge_group: z
    .object({
      head_sha: z.string(),
      head_ref: z.string().optional(),
      base_sha: z.string().optional(),
      base_ref: z.string(),
    })
    .optional(),
  pull_request: z
    .object({
      number: z.number(),
      state: z.string().optional(),
      merged_at: z.string().nullish(),
      merged: z.boolean().nullish(),
      merge_commit_sha: z.string().nullish(),
      head: z.object({ sha: z.string().optional() }).optional(),
      base: z.object({ ref: z.string() }).optional(),
    })
    .optional(),
});

const stripRefPrefix = (ref: string) => ref.replace(/^refs\/(heads|tags)\//, "");

export function requireVariable(name: string): string {
  const value = process.env[name];
  if (!value) throw new ConfigError(`${name} is not set. Outside GitHub Actions, use \`coppice verify\`.`);
  return value;
}

/** The page of this run, which shows the job's summary. */
export function getSummaryUrl(): string | undefined {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run } = process.env;
  return server && run && `${server}/${repository}/actions/runs/${run}`;
}

export function readEvent(): Event {
  const name = requireVariable("GITHUB_EVENT_NAME");
  return { name, ...readTrigger(name) };
}

function readTrigger(name: string): Trigger {
  const payload = payloadSchema.parse(JSON.parse(readFileSync(requireVariable("GITHUB_EVENT_PATH"), "utf8")));
  const { merge_group: group, pull_request: pull } = payload;
  if (group) {
    const { head_sha: commit, head_ref: ref, base_sha: parent } = group;
    const branch = stripRefPrefix(group.base_ref);
    return { kind: "merged", branch, commit, group: { branch: ref && stripRefPrefix(ref), parent } };
  }
  if (name === "push") {
    const commit = payload.after ?? requireVariable("GITHUB_SHA");
    const branch = stripRefPrefix(payload.ref ?? requireVariable("GITHUB_REF"));
    return /^0+$/.test(commit)
      ? { kind: "nothing-to-verify", why: "The push deleted its branch or tag." }
      : { kind: "merged", branch, commit };
  }
  if (!pull) return { kind: "other" };
  const { number, base, merge_commit_sha: commit } = pull;
  if ((pull.merged || pull.merged_at) && commit) {
    return { kind: "merged", branch: base?.ref ?? "the base", commit, number };
  }
  if (pull.state === "closed")
    return { kind: "nothing-to-verify", why: `#${number} was closed without a merge.` };
  return { kind: "pull", number, head: pull.head?.sha };
}
