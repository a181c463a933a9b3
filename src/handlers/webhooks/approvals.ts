import { listReviews } from "../../github/pulls/reviews.ts";
import {
  fetchActor,
  fetchConfig,
  fetchIssueContext,
  findKeyForPull,
  type WebhookContext,
} from "./context.ts";

async function queueApproved(
  context: WebhookContext<"pull_request_review">,
  approval: { pull: number; commit: string; by: string },
): Promise<void> {
  const { pull_request: pull, review } = context.webhook;
  const { config } = await fetchConfig(context);
  if (config?.land.auto !== "approved") return;
  const key = await findKeyForPull(context, pull);
  const issueContext = await fetchIssueContext(context, key, key.number === pull.number, config);
  const writtenAt = Date.parse(review.submitted_at);
  await context.dispatch(
    key,
    { type: "approved-for-landing", issueContext, ...approval, writtenAt },
    "landing",
  );
}

/** A dismissal may be heard before the approval, or after a second one, so GitHub's list has the last word. */
export async function recordApproval(context: WebhookContext<"pull_request_review">): Promise<void> {
  const { action, pull_request: pull, review } = context.webhook;
  const { id, commit_id: commit, user } = review;
  if (!commit || (action === "submitted" && review.state.toLowerCase() !== "approved")) return;
  const reviews = await listReviews(await context.repository(), pull.number);
  const record = async (type: "approved" | "approval-dismissed", by: string) =>
    context.dispatch(
      await findKeyForPull(context, pull),
      { type, pull: pull.number, commit, by },
      "approval",
    );
  if (action === "submitted") {
    const { login, writer } = await fetchActor(context);
    if (!writer || reviews.find((one) => one.id === id)?.state === "DISMISSED") return;
    await record("approved", login);
    return queueApproved(context, { pull: pull.number, commit, by: login });
  }
  const stillApproves = reviews.some(
    (one) =>
      one.id !== id &&
      one.user?.login === user?.login &&
      one.commit_id === commit &&
      one.state === "APPROVED",
  );
  if (user && !stillApproves) await record("approval-dismissed", user.login);
}
