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
import { getInboxKey, type WebhookOf } from "./schemas.ts";

export async function onIssue(handling: WebhookContext<WebhookOf<"issues">>): Promise<void> {
  const { action, issue, label } = handling.webhook;
  if (action === "opened") return onLabels(handling, issue.labels);
  if (action === "labeled") return onLabels(handling, label ? [label] : []);
  await handling.engine.notifyFollowers(getInboxKey(handling.webhook));
  return onChange(handling, getInboxKey(handling.webhook), action === "reopened");
}

export async function onPull(handling: WebhookContext<WebhookOf<"pull_request">>): Promise<void> {
  const { action, pull_request: pull } = handling.webhook;
  if (action === "labeled") await onPullLabel(handling);
  if (action === "reopened") await onPullReopened(handling);
  if (action === "closed") await handling.engine.notifyFollowers(getInboxKey(handling.webhook));
  await wakeRepository(handling);
  if (["closed", "reopened", "synchronize", "edited"].includes(action)) {
    const key = await findKeyForPull(handling, pull);
    await onChange(
      handling,
      key,
      action === "reopened",
      key.number === pull.number ? undefined : pull.number,
    );
  }
  if (["opened", "reopened", "synchronize"].includes(action)) await checkProposedConfig(handling);
}

async function onLabels(
  handling: WebhookContext<WebhookOf<"issues">>,
  labels: { name: string }[],
): Promise<void> {
  if (labels.length === 0) return;
  const { webhook, dispatch } = handling;
  const reading = await fetchConfig(handling);
  const ours = labels.map(({ name }) => name).filter((name) => parseLabel(name, reading.label));
  if (ours.length === 0) return;

  const key = getInboxKey(webhook);
  const config = "config" in reading ? reading.config : undefined;
  const [actor, subject] = await Promise.all([
    fetchActor(handling),
    fetchSubject(handling, key, { isPull: false, config }),
  ]);
  if ("problems" in reading && actor.writer) {
    return dispatch(key, { type: "misconfigured", subject, problems: reading.problems });
  }
  const parent = actor.writer && subject.seen.open ? await findActiveParent(handling, key) : undefined;
  if (parent) return dispatch(key, { type: "is-a-task", subject, of: parent });
  const hasParts = Boolean(webhook.issue.sub_issues_summary?.total);
  const isUnvouched = async () =>
    (await wasEditedAfterEvent(handling, key.number, false)) ||
    (hasParts && (await subIssuesChangedSinceLabel(handling, key)));
  if (actor.writer && subject.seen.open && (await isUnvouched()))
    return dispatch(key, { type: "reworded", subject, by: actor.login });
  const at = webhook.action === "labeled" ? handling.at : undefined;
  const task = actor.writer ? toTask(webhook.issue) : { title: "", body: "" };
  const offer = await handling.offer();
  const parts = actor.writer && hasParts ? await fetchSubIssueTasks(handling, key) : {};
  for (const label of ours)
    await dispatch(key, { type: "labelled", subject, label, actor, task, offer, at, ...parts }, label);
}

async function onChange(
  handling: WebhookContext,
  key: IssueKey,
  reopened: boolean,
  pull?: number,
): Promise<void> {
  const issue = await handling.engine.store.read(key);
  if (!issue?.threads.length) return;
  const actor = reopened ? await fetchActor(handling) : undefined;
  const seen = await fetchObservation(handling, key, issue);
  await handling.dispatch(
    key,
    actor?.writer ? { type: "reopened", seen, by: actor.login, pull } : { type: "observed", seen },
  );
}
