import { findOpenGroup } from "../../threads/repository/merge-groups.ts";
import { getRepositoryKey } from "./batches.ts";
import type { WebhookContext } from "./context.ts";

export async function onMergeGroup(context: WebhookContext<"merge_group">): Promise<void> {
  const { action, merge_group: group, installation } = context.webhook;
  const [commit, base] = [group.head_sha, group.base_ref.replace(/^refs\/heads\//, "")];
  await context.engine.repositories.dispatch(getRepositoryKey(context), {
    installation: installation.id,
    ...(action === "destroyed"
      ? { type: "group-ended", commit }
      : { type: "groups-seen", groups: [{ commit, base }] }),
  });
}

/** With `verify: ci`, a group waits for the results of CI on its commit. */
export async function wakeGroup(context: WebhookContext, commit: string): Promise<void> {
  const { engine, webhook } = context;
  const key = getRepositoryKey(context);
  const effect = { type: "verify-group", installation: webhook.installation.id, commit } as const;
  if (findOpenGroup(await engine.repositories.read(key), commit)?.isPending)
    await engine.addEffect(key, { effect });
}
