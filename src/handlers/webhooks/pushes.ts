import { invalidateFallback } from "../../github/config/fallbacks.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { wakeRepository } from "./batches.ts";
import { type WebhookContext, fetchConfig } from "./context.ts";
import type { WebhookOf } from "./schemas.ts";

export async function onPush(handling: WebhookContext<WebhookOf<"push">>): Promise<void> {
  const { ref, repository, installation, sender } = handling.webhook;
  await invalidateFallback(handling.engine.cache, repository.full_name);
  const [, branch] = /^refs\/heads\/(.+)/.exec(ref ?? "") ?? [];
  if (branch)
    await handling.engine.pushes.publish({ installation: installation.id, repo: repository.id, branch });
  await wakeRepository(handling);
  if (!mayChangeConfig(handling.webhook)) return;
  await updateWaitingTags(handling);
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

/** Work that waits for a tag has no worker to read the config in which the tag was mended. */
async function updateWaitingTags(handling: WebhookContext<WebhookOf<"push">>): Promise<void> {
  const { admission: placement, store } = handling.engine;
  const waiting = [...(await placement.waiting("runs")), ...(await placement.waiting("checks"))];
  const own = waiting.filter(({ repo }) => repo === handling.webhook.repository.id);
  const reading = own.length > 0 ? await fetchConfig(handling) : undefined;
  if (!reading || !("config" in reading)) return;
  const { config } = reading;
  for (const key of own) {
    const tags = (await store.read(key))?.config["runs-on"];
    if (tags?.join() !== config["runs-on"].join())
      await handling.dispatch(key, { type: "configured", config });
  }
}
