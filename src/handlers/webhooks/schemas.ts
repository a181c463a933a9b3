import { z } from "zod";
import { mayHoldCommand } from "../../commands/shared/parse.ts";
import { FALLBACK_PATHS } from "../../config/read/repository-file.ts";
import { REPOSITORY_CONFIG_PATH } from "../../config/schema/repository.ts";
import type { IssueKey } from "../../threads/model/documents.ts";

// The webhooks that Coppice acts on, with only the fields that it reads. Only these are stored.

const user = z.object({ login: z.string(), type: z.string() });
const common = z.object({
  repository: z.object({ id: z.number(), full_name: z.string() }),
  installation: z.object({ id: z.number() }),
  sender: user,
  /** Set by reconciling, never by GitHub. The issue's text may then differ from what the sender saw. */
  missed: z
    .object({ at: z.number(), renamed: z.boolean().optional(), edited: z.boolean().optional() })
    .optional(),
});
const item = z.object({
  number: z.number(),
  title: z.string(),
  body: z.string().nullish(),
  user: user.nullable(),
  updated_at: z.string().optional(),
});
const label = z.object({ name: z.string() });
const comment = z.object({ id: z.number(), body: z.string(), created_at: z.string() });
const fromPerson = common.extend({ sender: user.refine(({ type }) => type !== "Bot") });

/** A push lists no more commits than this, and a commit may list no more files. */
const MAX_LISTED = { commits: 2048, files: 3000 };
const paths = z.array(z.string()).max(MAX_LISTED.files - 1);
/**
 * Reduced to one config change or none, in a form that parses again when stored. Undefined if the list may be cut
 * off.
 */
const configCommits = z
  .array(z.object({ added: paths, modified: paths, removed: paths }))
  .max(MAX_LISTED.commits - 1)
  .transform((commits) =>
    commits.flatMap((commit) => Object.values(commit).flat()).some((path) => FALLBACK_PATHS.includes(path))
      ? [{ added: [], modified: [REPOSITORY_CONFIG_PATH], removed: [] }]
      : [],
  )
  .optional()
  .catch(undefined);

const webhookSchema = z.discriminatedUnion("name", [
  common.extend({
    name: z.literal("issues"),
    action: z.enum(["opened", "labeled", "unlabeled", "closed", "reopened", "deleted", "transferred"]),
    issue: item.extend({
      labels: z.array(label).default([]),
      comments: z.number().optional(),
      sub_issues_summary: z.object({ total: z.number() }).nullish(),
    }),
    label: label.optional(),
  }),
  common
    .extend({
      name: z.literal("pull_request"),
      action: z.enum([
        "closed",
        "reopened",
        "synchronize",
        "edited",
        "opened",
        "ready_for_review",
        "converted_to_draft",
        "labeled",
        "unlabeled",
        "dequeued",
      ]),
      pull_request: item.extend({
        head: z.object({ sha: z.string() }).optional(),
        merged: z.boolean().nullish(),
      }),
      label: label.optional(),
      changes: z.object({ base: z.object({}).optional() }).optional(),
    })
    // Coppice's own edits of a text are no news. To answer another bot's could start a loop.
    .refine(
      ({ action, sender, changes }) =>
        action !== "edited" || sender.type !== "Bot" || changes?.base !== undefined,
    ),
  // An edit is not a command, so only `created` and `submitted` are stored.
  fromPerson.extend({
    name: z.literal("issue_comment"),
    action: z.literal("created"),
    issue: item.extend({ pull_request: z.object({}).optional() }),
    comment: comment.refine(({ body }) => mayHoldCommand(body)),
  }),
  fromPerson.extend({
    name: z.literal("pull_request_review_comment"),
    action: z.literal("created"),
    pull_request: item,
    comment: comment
      .extend({
        in_reply_to_id: z.number().nullish(),
        pull_request_review_id: z.number().nullish(),
        original_commit_id: z.string(),
      })
      .refine(({ body }) => mayHoldCommand(body)),
  }),
  common
    .extend({
      name: z.literal("pull_request_review"),
      action: z.enum(["submitted", "dismissed"]),
      pull_request: item,
      review: z.object({
        id: z.number(),
        node_id: z.string(),
        body: z.string().nullable(),
        state: z.string(),
        submitted_at: z.string(),
        commit_id: z.string().nullish(),
        user: z.object({ login: z.string() }).nullish(),
      }),
    })
    .refine(({ action, sender, pull_request: { user: author }, review: { body, state } }) => {
      if (action === "dismissed") return true;
      // A bot's inline comments all come with a review. Coppice is a thread's PR's author, and ignores its own
      // reviews.
      return sender.type === "Bot"
        ? author?.type === "Bot" && author.login !== sender.login && state.toLowerCase() !== "approved"
        : author?.type === "Bot" || mayHoldCommand(body) || state.toLowerCase() !== "commented";
    }),
  common.extend({
    name: z.literal("check_run"),
    action: z.enum(["created", "completed", "requested_action", "rerequested"]),
    check_run: z.object({
      head_sha: z.string(),
      external_id: z.string().nullish(),
      app: z.object({ id: z.number() }),
    }),
    requested_action: z.object({ identifier: z.string() }).optional(),
  }),
  // A push to one of Coppice's own branches comes as its PR's `synchronize`, and a merge queue's as `merge_group`.
  common.extend({
    name: z.literal("push"),
    ref: z.string().regex(/^refs\/heads\/(?!coppice\/|gh-readonly-queue\/)/),
    repository: common.shape.repository.extend({ default_branch: z.string().optional() }),
    forced: z.boolean().optional(),
    created: z.boolean().optional(),
    commits: configCommits,
  }),
  common.extend({
    name: z.literal("check_suite"),
    action: z.enum(["rerequested", "completed"]),
    check_suite: z.object({ head_sha: z.string(), app: z.object({ id: z.number() }) }),
  }),
  common.extend({
    name: z.literal("merge_group"),
    action: z.enum(["checks_requested", "destroyed"]),
    merge_group: z.object({ head_sha: z.string(), base_ref: z.string() }),
    // GitHub's schema does not promise one here, and nothing depends on who it is.
    sender: user.default({ login: "ghost", type: "Bot" }),
  }),
  common.extend({
    name: z.literal("status"),
    sha: z.string(),
    state: z.enum(["pending", "success", "failure", "error"]),
  }),
]);

export const WEBHOOK_NAMES = webhookSchema.options.map(({ shape }) => shape.name.value);

export type Webhook = z.output<typeof webhookSchema>;
export type IssueOrPull = z.output<typeof item>;

/** Undefined for a webhook that Coppice ignores. */
export function parseWebhook(name: string, payload: unknown): Webhook | undefined {
  return typeof payload === "object" ? webhookSchema.safeParse({ ...payload, name }).data : undefined;
}

export const getSubject = (webhook: Webhook): IssueOrPull | undefined =>
  "issue" in webhook ? webhook.issue : "pull_request" in webhook ? webhook.pull_request : undefined;

/** Webhooks with the same key are handled in order. Those about a commit share the number 0. */
export const getInboxKey = (webhook: Webhook): IssueKey => ({
  repo: webhook.repository.id,
  number: getSubject(webhook)?.number ?? 0,
});

/** A comment or a review has the same id whether it came by webhook or by reconciling. */
export function getEventId(webhook: Webhook): string | undefined {
  if ("comment" in webhook) return `${webhook.name}-${webhook.comment.id}`;
  if (!("review" in webhook)) return undefined;
  return `${webhook.name}-${webhook.review.id}${webhook.action === "dismissed" ? "-dismissed" : ""}`;
}

/**
 * A label or a reopening has no id that its webhook and GitHub's list share. So each of the two ways keeps a mark with
 * the time of the last one that it brought. GitHub also sends `labeled` for the labels of a new issue.
 */
export function getLastEvent(webhook: Webhook) {
  if (webhook.name !== "issues" && webhook.name !== "pull_request") return undefined;
  if (webhook.action !== "labeled" && webhook.action !== "reopened") return undefined;
  const at = webhook.missed?.at ?? Date.parse(getSubject(webhook)?.updated_at ?? "");
  const { repo, number } = getInboxKey(webhook);
  const name = `${repo}:${number}:${webhook.label?.name.toLowerCase() ?? ""}`;
  const [mark, otherMark] = webhook.missed
    ? [`found:${name}`, `heard:${name}`]
    : [`heard:${name}`, `found:${name}`];
  return at > 0 ? { mark, otherMark, at } : undefined;
}
