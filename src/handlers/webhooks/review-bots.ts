import { isReviewBot } from "../../config/schema/review-bots.ts";
import { planFindingsCheck } from "../../threads/issue/fixes.ts";
import { byPull } from "../../threads/model/indexes.ts";
import { getThreadByPull } from "../../threads/model/state.ts";
import { readIndexed, type WebhookContext } from "./context.ts";

/** Makes no request. A review that arrives before its PR or push is recorded is found when the thread is idle. */
export async function onBotReview(context: WebhookContext<"pull_request_review">): Promise<void> {
  const { engine, webhook } = context;
  const { repository, pull_request: pull, sender } = webhook;
  const issue = await readIndexed(context, byPull(repository.id, pull.number));
  const thread = getThreadByPull(issue, pull.number);
  if (!issue || !thread || !isReviewBot(issue.config["review-bots"], sender)) return;
  for (const request of planFindingsCheck(issue, thread, await engine.now()))
    await engine.addEffect(issue.key, request);
}
