import { planBatchRefresh, REPOSITORY } from "../../threads/repository/decide.ts";
import { fetchActor, type WebhookContext, findKeyForPull, fetchConfig, fetchSubject } from "./context.ts";

export const getRepositoryKey = ({ webhook }: WebhookContext) => ({
  repo: webhook.repository.id,
  number: REPOSITORY,
});

/** A check, a review or a push may be what a landing waits for, or what cancels it. */
export async function wakeLandings(context: WebhookContext): Promise<void> {
  const { engine, webhook } = context;
  const key = getRepositoryKey(context);
  for (const { base } of (await engine.repositories.read(key))?.landings ?? []) {
    await engine.addEffect(key, { effect: { type: "land", installation: webhook.installation.id, base } });
  }
}

/** A PR or a branch has moved. */
export async function wakeRepository(context: WebhookContext): Promise<void> {
  const { engine, webhook } = context;
  for (const request of planBatchRefresh(webhook.installation.id, await engine.now()))
    await engine.addEffect(getRepositoryKey(context), request);
  await wakeLandings(context);
}

/** No batch included the PR while it was closed, so its green check may be out of date. */
export async function onPullReopened(context: WebhookContext<"pull_request">): Promise<void> {
  const { engine, webhook } = context;
  const { number } = webhook.pull_request;
  const issue = await engine.store.read(await findKeyForPull(context, webhook.pull_request));
  const { batchStatus } = issue?.threads.find(({ pull }) => pull?.number === number) ?? issue ?? {};
  if (batchStatus?.kind !== "passes") return;
  await engine.repositories.dispatch(getRepositoryKey(context), {
    type: "green-reopened",
    pull: { number, head: batchStatus.head },
    installation: webhook.installation.id,
  });
}

/** CI has a result for a combined commit that a search waits for. */
export async function wakeSearch(context: WebhookContext): Promise<void> {
  await context.engine.addEffect(getRepositoryKey(context), {
    effect: { type: "batches", installation: context.webhook.installation.id },
  });
}

/** The label approves the head that the webhook names, which is what the writer saw. */
export async function onPullLabel(context: WebhookContext<"pull_request">): Promise<void> {
  const { pull_request: pull, label, sender } = context.webhook;
  const { config } = await fetchConfig(context);
  if (!config || label?.name.toLowerCase() !== config.together.label.toLowerCase()) return;
  if (!(await fetchActor(context)).writer) return;
  const key = await findKeyForPull(context, pull);
  const issueContext = await fetchSubject(context, key, key.number === pull.number, config);
  const commit = pull.head?.sha;
  await context.dispatch(key, {
    type: "added-to-batch",
    issueContext,
    by: sender.login,
    pull: pull.number,
    commit,
  });
}

/** "Re-run" on `coppice / together`: failures that are cached are run again. */
export async function onTogetherRerun(context: WebhookContext, pull: number): Promise<void> {
  const repo = context.webhook.repository.id;
  if (!(await fetchActor(context)).writer) return;
  await context.dispatch(await context.engine.findKey(repo, pull), { type: "batch-rerun-requested" });
}
