import { Hono, type Context, type Next } from "hono";
import { z } from "zod";
import { merge } from "../../changes/merge.ts";
import { ENQUEUED, startAsyncMerge, toFailed, toMerged } from "../../changes/merge-async.ts";
import { runQueues } from "../../changes/merge-queue.ts";
import { findStack, type AsyncMerge } from "../../state/merges.ts";
import { findQueueEntry, type Pull } from "../../state/state.ts";
import { ApiError, orThrow } from "../../api-error.ts";
import { authorizeWrite, parseBody, requirePull, type Api } from "../request.ts";

const method = z.enum(["merge", "squash", "rebase"]);
const mergeRequest = z.object({
  merge_method: method.default("merge"),
  sha: z.string().optional(),
  commit_title: z.string().optional(),
  commit_message: z.string().optional(),
});
const asyncRequest = mergeRequest.extend({
  merge_method: method.optional(),
  merge_action: z.enum(["default", "direct_merge", "merge_queue"]).default("default"),
});

const asyncMergeView = ({ uuid, options, result }: AsyncMerge<Pull>) =>
  result ?? { status: "pending", details: { message: "Merge request enqueued.", uuid, ...options } };

/** Any write may be what a merge queue waits for. */
export async function runMergeQueues(c: Context<Api>, next: Next) {
  await next();
  if (c.req.method !== "GET") for (const repo of c.env.github.repos) runQueues(repo);
}

export const merges = new Hono<Api>();

merges.put("/pulls/:number/merge", (c) => {
  const { repo, caller } = authorizeWrite(c, "contents", "write");
  const pull = requirePull(c);
  if (findStack(repo, pull)) {
    const advice = "Use the asynchronous merge endpoint instead.";
    throw new ApiError(403, `Merging stacked PRs via this endpoint is not supported. ${advice}`);
  }
  const sha = merge(repo, caller, pull, parseBody(c, mergeRequest));
  return c.json({ sha, merged: true, message: "Pull Request successfully merged" });
});

merges.put("/pulls/:number/merge-async", (c) => {
  if (!c.var.repo.offers.asyncMerge) throw new ApiError(404, "Not Found");
  const { repo, caller } = authorizeWrite(c, "contents", "write");
  const pull = requirePull(c);
  const request = parseBody(c, asyncRequest);
  if (pull.merged) return c.json(toMerged(pull.merged.sha));
  if (findQueueEntry(repo, pull)) return c.json(ENQUEUED);
  if (pull.closed || pull.draft)
    return c.json(toFailed(`Pull request is ${pull.closed ? "closed" : "still a draft"}.`), 400);
  const pending = repo.asyncMerges.find((each) => each.pull === pull && !each.result);
  return c.json(asyncMergeView(pending ?? startAsyncMerge(repo, caller, pull, request)), pending ? 409 : 202);
});

merges.get("/pulls/:number/merge-async/:uuid", (c) => {
  const pull = requirePull(c);
  const found = c.var.repo.asyncMerges.find(
    (each) => each.pull === pull && each.uuid === c.req.param("uuid"),
  );
  return c.json(asyncMergeView(orThrow(found)));
});
