import { getThreadByPull } from "../../threads/model/state.ts";
import { planBatchRefresh, planSearch, REPOSITORY } from "../../threads/repository/decide.ts";
import { getQueue } from "../../threads/repository/landings.ts";
import {
  fetchActor,
  type WebhookContext,
  findKeyForPull,
  fetchConfig,
  fetchIssueContext,
} from "./context.ts";

export const getRepositoryKey = ({ webhook }: WebhookContext) => ({
  repo: webhook.repository.id,
  number: REPOSITORY,
});

/** Has a landing queue look again at those of the PRs that are in it. */
export async function notePullNews(context: WebhookContext, pulls: number[]): Promise<void> {
  if (pulls.length === 0) return;
  const news = { type: "landing-news", pulls, installation: context.webhook.installation.id } as const;
  await context.engine.repositories.dispatch(getRepositoryKey(context), news);
}

/** Tells a branch's landing queue, if it has one, that the branch has moved. */
export async function wakeQueue(context: WebhookContext, base: string): Promise<void> {
  const { engine, webhook } = context;
  const key = getRepositoryKey(context);
  if (getQueue(await engine.repositories.read(key), base))
    await engine.addEffect(key, { effect: { type: "land", installation: webhook.installation.id, base } });
}

/** Has the PR of rules looked after, if this is that PR or its base. */
export async function wakeRulesPull(context: WebhookContext, moved: number | string): Promise<void> {
  const { engine, webhook } = context;
  const key = getRepositoryKey(context);
  const pull = (await engine.repositories.read(key))?.rulesPull;
  if (pull && [pull.number, pull.base].includes(moved))
    await engine.addEffect(key, { effect: { type: "rules-pull", installation: webhook.installation.id } });
}

/** Whether the event may change a check or a stack, which cannot wait for the next search. */
async function needsLookNow(context: WebhookContext<"push" | "pull_request">): Promise<boolean> {
  const { engine, webhook } = context;
  if (webhook.name === "pull_request") {
    // Recording a thread's new PR plans a look by itself.
    if (webhook.action === "opened") return webhook.sender.login !== (await context.appLogin());
    if (webhook.action !== "closed") return true;
  }
  // A push or a closing affects only the PRs that Coppice already follows.
  const document = await engine.repositories.read(getRepositoryKey(context));
  if (document?.heads.length || document?.branchesToDelete.length) return true;
  return engine.store.hasOpen(webhook.repository.id);
}

/** A PR or a branch has moved. */
export async function wakeRepository(context: WebhookContext<"push" | "pull_request">): Promise<void> {
  const { engine, webhook } = context;
  const [installation, now] = [webhook.installation.id, await engine.now()];
  const requests = (await needsLookNow(context))
    ? planBatchRefresh(installation, now)
    : [planSearch(installation, now)];
  for (const request of requests) await engine.addEffect(getRepositoryKey(context), request);
}

/** No batch included the PR while it was closed, so its green check may be out of date. */
export async function onPullReopened(context: WebhookContext<"pull_request">): Promise<void> {
  const { engine, webhook } = context;
  const { number } = webhook.pull_request;
  const issue = await engine.store.read(await findKeyForPull(context, webhook.pull_request));
  const { batchStatus } = getThreadByPull(issue, number) ?? issue ?? {};
  if (batchStatus?.kind !== "passes") return;
  await engine.repositories.dispatch(getRepositoryKey(context), {
    type: "green-reopened",
    pull: { number, head: batchStatus.head },
    installation: webhook.installation.id,
  });
}

/** The label approves the head that the webhook names, which is what the writer saw. */
export async function onPullLabel(context: WebhookContext<"pull_request">): Promise<void> {
  const { pull_request: pull, label, sender } = context.webhook;
  const { config } = await fetchConfig(context);
  if (!config || label?.name.toLowerCase() !== config.together.label.toLowerCase()) return;
  if (!(await fetchActor(context)).writer) return;
  const key = await findKeyForPull(context, pull);
  const issueContext = await fetchIssueContext(context, key, key.number === pull.number, config);
  const approval = { by: sender.login, pull: pull.number, commit: pull.head?.sha };
  await context.dispatch(key, { type: "added-to-batch", issueContext, ...approval });
}
