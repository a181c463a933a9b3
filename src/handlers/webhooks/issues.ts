import type { IssueKey } from "../../threads/model/documents.ts";
import { parseLabel } from "../../threads/issue/labels.ts";
import { onPullLabel, onPullReopened, wakeRepository } from "./batches.ts";
import {
  fetchActor,
  type WebhookContext,
  wasEditedAfterEvent,
  findKeyForPull,
  fetchObservation,
  fetchConfig,
  fetchSubject,
  toTask,
} from "./context.ts";
import { checkProposedConfig } from "./proposed-config.ts";
import { subIssuesChangedSinceLabel, findActiveParent, fetchSubIssueTasks } from "./sub-issues.ts";
import { getInboxKey } from "./schemas.ts";

export async function onIssue(context: WebhookContext<"issues">): Promise<void> {
  const { action, issue, label } = context.webhook;
  if (action === "opened") return onLabels(context, issue.labels);
  if (action === "labeled") return onLabels(context, label ? [label] : []);
  await context.engine.notifyFollowers(getInboxKey(context.webhook));
  return onChange(context, getInboxKey(context.webhook), action === "reopened");
}

export async function onPull(context: WebhookContext<"pull_request">): Promise<void> {
  const { action, pull_request: pull } = context.webhook;
  if (action === "labeled") await onPullLabel(context);
  if (action === "reopened") await onPullReopened(context);
  if (action === "closed") await context.engine.notifyFollowers(getInboxKey(context.webhook));
  await wakeRepository(context);
  if (["closed", "reopened", "synchronize", "edited"].includes(action)) {
    const key = await findKeyForPull(context, pull);
    const threadPull = key.number === pull.number ? undefined : pull.number;
    await onChange(context, key, action === "reopened", threadPull);
  }
  if (["opened", "reopened", "synchronize"].includes(action)) await checkProposedConfig(context);
}

async function onLabels(context: WebhookContext<"issues">, labels: { name: string }[]): Promise<void> {
  if (labels.length === 0) return;
  const { webhook, dispatch } = context;
  const { config, problems, label: startLabel } = await fetchConfig(context);
  const ours = labels.map(({ name }) => name).filter((name) => parseLabel(name, startLabel));
  if (ours.length === 0) return;

  const key = getInboxKey(webhook);
  const [actor, issueContext] = await Promise.all([
    fetchActor(context),
    fetchSubject(context, key, false, config),
  ]);
  if (problems && actor.writer) return dispatch(key, { type: "misconfigured", issueContext, problems });
  const parent = actor.writer && issueContext.seen.open ? await findActiveParent(context, key) : undefined;
  if (parent) return dispatch(key, { type: "is-a-task", issueContext, of: parent });
  const hasSubIssues = Boolean(webhook.issue.sub_issues_summary?.total);
  const wasEdited = async () =>
    (await wasEditedAfterEvent(context, key.number, false)) ||
    (hasSubIssues && (await subIssuesChangedSinceLabel(context, key)));
  if (actor.writer && issueContext.seen.open && (await wasEdited()))
    return dispatch(key, { type: "reworded", issueContext, by: actor.login });
  const at = webhook.action === "labeled" ? context.at : undefined;
  const task = actor.writer ? toTask(webhook.issue) : { title: "", body: "" };
  const harnessNames = await context.harnessNames();
  const subIssues = actor.writer && hasSubIssues ? await fetchSubIssueTasks(context, key) : {};
  for (const label of ours)
    await dispatch(
      key,
      { type: "labelled", issueContext, label, actor, task, harnessNames, at, ...subIssues },
      label,
    );
}

async function onChange(context: WebhookContext, key: IssueKey, reopened: boolean, pull?: number) {
  const issue = await context.engine.store.read(key);
  if (!issue?.threads.length) return;
  const actor = reopened ? await fetchActor(context) : undefined;
  const seen = await fetchObservation(context, key, issue);
  await context.dispatch(
    key,
    actor?.writer ? { type: "reopened", seen, by: actor.login, pull } : { type: "observed", seen },
  );
}
