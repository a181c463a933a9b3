import { invalidateFallback } from "../../github/config/fallbacks.ts";
import { getRepositoryKey, wakeQueue, wakeRepository, wakeRulesPull } from "./batches.ts";
import { type WebhookContext, fetchConfig } from "./context.ts";

export async function onPush(context: WebhookContext<"push">): Promise<void> {
  const { ref, repository, installation, sender, forced, created, commits } = context.webhook;
  await invalidateFallback(context.engine.cache, repository.full_name);
  const [, branch] = /^refs\/heads\/(.+)/.exec(ref) ?? [];
  if (branch)
    await context.engine.pushes.publish({ installation: installation.id, repo: repository.id, branch });
  await wakeRepository(context);
  if (branch) await wakeQueue(context, branch);
  if (branch) await wakeRulesPull(context, branch);
  // A forced push does not list the commits that it takes away, nor a new branch those that it starts from.
  const mayChangeConfig = forced || created || commits?.length !== 0;
  if (ref !== `refs/heads/${repository.default_branch}` || !mayChangeConfig) return;
  await updateWaitingTags(context);
  // Whoever can push to the default branch has write access.
  const pusher = { id: sender.login, human: sender.type === "User" };
  const effect = { type: "schedules", installation: installation.id, ...pusher } as const;
  await context.engine.addEffect(getRepositoryKey(context), { effect });
}

/** Work that waits for a tag has no worker, so nothing else would notice that `runs-on` was corrected. */
async function updateWaitingTags(context: WebhookContext<"push">): Promise<void> {
  const { admission, store } = context.engine;
  const waiting = [...(await admission.waiting("runs")), ...(await admission.waiting("checks"))];
  const own = waiting.filter(({ repo }) => repo === context.webhook.repository.id);
  const config = own.length > 0 && (await fetchConfig(context)).config;
  if (!config) return;
  for (const key of own) {
    const tags = (await store.read(key))?.config["runs-on"];
    if (tags?.join() !== config["runs-on"].join())
      await context.dispatch(key, { type: "configured", config });
  }
}
