import { isReviewBot } from "../../config/schema/review-bots.ts";
import { byPull } from "../../threads/model/indexes.ts";
import { planFindingsCheck } from "../../threads/issue/review-bots.ts";
import type { WebhookContext } from "./context.ts";
import type { WebhookOf } from "./schemas.ts";

/** Asks GitHub nothing. A review that overtakes its PR or its push is found when the thread comes to rest. */
export async function onBotReview({
  engine,
  webhook,
}: WebhookContext<WebhookOf<"pull_request_review">>): Promise<void> {
  const { repository, pull_request: pull, sender } = webhook;
  const number = await engine.store.find(byPull(repository.id, pull.number));
  const issue = number === undefined ? undefined : await engine.store.read({ repo: repository.id, number });
  const thread = issue?.threads.find((one) => one.pull?.number === pull.number);
  if (!issue || !thread || !isReviewBot(issue.config["review-bots"], sender)) return;
  for (const planned of planFindingsCheck(issue, thread, await engine.now()))
    await engine.plan(issue.key, planned);
}
