import type { IssueKey } from "../../threads/model/documents.ts";
import { readLabel } from "../../threads/issue/labels.ts";
import { onPullLabel, onPullReopened, wakeRepository } from "./batches.ts";
import {
  actorOf,
  type Handling,
  isReworded,
  keyOfPull,
  look,
  readConfig,
  subjectOf,
  taskOf,
} from "./context.ts";
import { checkProposedConfig } from "./proposed-config.ts";
import { changedSinceLabel, parentAtWorkOn, subIssuesFor } from "./sub-issues.ts";
import { laneOf, type WebhookOf } from "./schemas.ts";

export async function onIssue(handling: Handling<WebhookOf<"issues">>): Promise<void> {
  const { action, issue, label } = handling.webhook;
  if (action === "opened") return onLabels(handling, issue.labels);
  if (action === "labeled") return onLabels(handling, label ? [label] : []);
  await handling.engine.nudgeFollowers(laneOf(handling.webhook));
  return onChange(handling, laneOf(handling.webhook), action === "reopened");
}

export async function onPull(handling: Handling<WebhookOf<"pull_request">>): Promise<void> {
  const { action, pull_request: pull } = handling.webhook;
  if (action === "labeled") await onPullLabel(handling);
  if (action === "reopened") await onPullReopened(handling);
  if (action === "closed") await handling.engine.nudgeFollowers(laneOf(handling.webhook));
  await wakeRepository(handling);
  if (["closed", "reopened", "synchronize", "edited"].includes(action)) {
    const key = await keyOfPull(handling, pull);
    await onChange(
      handling,
      key,
      action === "reopened",
      key.number === pull.number ? undefined : pull.number,
    );
  }
  if (["opened", "reopened", "synchronize"].includes(action)) await checkProposedConfig(handling);
}

async function onLabels(handling: Handling<WebhookOf<"issues">>, labels: { name: string }[]): Promise<void> {
  if (labels.length === 0) return;
  const { webhook, dispatch } = handling;
  const reading = await readConfig(handling);
  const ours = labels.map(({ name }) => name).filter((name) => readLabel(name, reading.label));
  if (ours.length === 0) return;

  const key = laneOf(webhook);
  const config = "config" in reading ? reading.config : undefined;
  const [actor, subject] = await Promise.all([
    actorOf(handling),
    subjectOf(handling, key, { isPull: false, config }),
  ]);
  if ("problems" in reading && actor.writer) {
    return dispatch(key, { type: "misconfigured", subject, problems: reading.problems });
  }
  const parent = actor.writer && subject.seen.open ? await parentAtWorkOn(handling, key) : undefined;
  if (parent) return dispatch(key, { type: "is-a-task", subject, of: parent });
  const hasParts = Boolean(webhook.issue.sub_issues_summary?.total);
  const isUnvouched = async () =>
    (await isReworded(handling, key.number, false)) || (hasParts && (await changedSinceLabel(handling, key)));
  if (actor.writer && subject.seen.open && (await isUnvouched()))
    return dispatch(key, { type: "reworded", subject, by: actor.login });
  const at = webhook.action === "labeled" ? handling.at : undefined;
  const task = actor.writer ? taskOf(webhook.issue) : { title: "", body: "" };
  const offer = await handling.offer();
  const parts = actor.writer && hasParts ? await subIssuesFor(handling, key) : {};
  for (const label of ours)
    await dispatch(key, { type: "labelled", subject, label, actor, task, offer, at, ...parts }, label);
}

async function onChange(handling: Handling, key: IssueKey, reopened: boolean, pull?: number): Promise<void> {
  const issue = await handling.engine.store.read(key);
  if (!issue?.threads.length) return;
  const actor = reopened ? await actorOf(handling) : undefined;
  const seen = await look(handling, key, issue);
  await handling.dispatch(
    key,
    actor?.writer ? { type: "reopened", seen, by: actor.login, pull } : { type: "observed", seen },
  );
}
