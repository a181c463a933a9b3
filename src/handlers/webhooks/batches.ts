import { planBatchRefresh, REPOSITORY } from "../../threads/repository/decide.ts";
import { fetchActor, type WebhookContext, findKeyForPull, fetchConfig, fetchSubject } from "./context.ts";
import type { WebhookOf } from "./schemas.ts";

const getRepositoryKey = ({ webhook }: WebhookContext) => ({
  repo: webhook.repository.id,
  number: REPOSITORY,
});

/** A check, a review or a push may be what a landing waits for, or what cancels it. */
export async function wakeLandings(handling: WebhookContext): Promise<void> {
  const { engine, webhook } = handling;
  const key = getRepositoryKey(handling);
  for (const { base } of (await engine.repositories.read(key))?.landings ?? []) {
    await engine.plan(key, { effect: { type: "land", installation: webhook.installation.id, base } });
  }
}

/** A PR or a branch has moved. */
export async function wakeRepository(handling: WebhookContext): Promise<void> {
  const { engine, webhook } = handling;
  for (const planned of planBatchRefresh(webhook.installation.id, await engine.now()))
    await engine.plan(getRepositoryKey(handling), planned);
  await wakeLandings(handling);
}

/** No search has looked at the PR while it was closed, so its green check may be out of date. */
export async function onPullReopened(handling: WebhookContext<WebhookOf<"pull_request">>): Promise<void> {
  const { engine, webhook } = handling;
  const { number } = webhook.pull_request;
  const issue = await engine.store.read(await findKeyForPull(handling, webhook.pull_request));
  const { batchStatus: standing } = issue?.threads.find(({ pull }) => pull?.number === number) ?? issue ?? {};
  if (standing?.kind !== "passes") return;
  const event = { type: "green-reopened", pull: { number, head: standing.head } } as const;
  await engine.repositories.dispatch(getRepositoryKey(handling), {
    ...event,
    installation: webhook.installation.id,
  });
}

/** CI has a result for a combined commit that a search waits for. */
export async function wakeSearch(handling: WebhookContext): Promise<void> {
  await handling.engine.plan(getRepositoryKey(handling), {
    effect: { type: "batches", installation: handling.webhook.installation.id },
  });
}

/** The label approves the head that the webhook names, which is what the writer saw. */
export async function onPullLabel(handling: WebhookContext<WebhookOf<"pull_request">>): Promise<void> {
  const { pull_request: pull, label } = handling.webhook;
  const reading = await fetchConfig(handling);
  if (!("config" in reading) || label?.name.toLowerCase() !== reading.config.together.label.toLowerCase())
    return;
  if (!(await fetchActor(handling)).writer) return;
  const key = await findKeyForPull(handling, pull);
  const subject = await fetchSubject(handling, key, {
    isPull: key.number === pull.number,
    config: reading.config,
  });
  await handling.dispatch(key, {
    type: "batched",
    subject,
    by: handling.webhook.sender.login,
    pull: pull.number,
    commit: pull.head?.sha,
  });
}

/** "Re-run" on `coppice / together`: failures that are cached are run again. */
export async function onTogetherRerun(handling: WebhookContext, pull: number): Promise<void> {
  const repo = handling.webhook.repository.id;
  if (!(await fetchActor(handling)).writer) return;
  await handling.dispatch(await handling.engine.findKey(repo, pull), { type: "doubted" });
}
