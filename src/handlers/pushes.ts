import { forgetFallback } from "../github/fallbacks.ts";
import { REPOSITORY } from "../threads/repositories.ts";
import { wakeRepository } from "./batches.ts";
import type { Handling } from "./handling.ts";
import type { WebhookOf } from "./webhooks.ts";

export async function onPush(handling: Handling<WebhookOf<"push">>): Promise<void> {
  const { repository, installation, sender } = handling.webhook;
  await forgetFallback(handling.engine.memos, repository.full_name);
  await wakeRepository(handling);
  if (!mayChangeConfig(handling.webhook)) return;
  // Whoever can push to the default branch has write access.
  const pusher = { id: sender.login, human: sender.type === "User" };
  await handling.engine.plan(
    { repo: repository.id, number: REPOSITORY },
    { effect: { type: "schedules", installation: installation.id, ...pusher } },
  );
}

/** A forced push does not list the commits that it takes away, nor a new branch those that it starts from. */
function mayChangeConfig({ ref, repository, forced, created, commits }: WebhookOf<"push">): boolean {
  if (ref !== `refs/heads/${repository.default_branch}`) return false;
  return forced === true || created === true || commits?.length !== 0;
}
