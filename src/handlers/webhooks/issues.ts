import { DEFAULT_LABEL } from "../../config/schema/repository.ts";
import { RetryLaterError } from "../../github/errors.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import { inAdvance } from "../../text/errors.ts";
import type { IssueKey } from "../../threads/model/documents.ts";
import { noStatusYet, statusCacheKey } from "../../threads/model/indexes.ts";
import { getThreadByPull } from "../../threads/model/state.ts";
import { parseLabel } from "../../threads/issue/labels.ts";
import { MERGE_LAG_MS } from "../../threads/repository/queue/judge-merge.ts";
import { notePullNews, onPullLabel, onPullReopened, wakeRepository, wakeRulesPull } from "./batches.ts";
import {
  fetchActor,
  type WebhookContext,
  wasEditedAfterEvent,
  findKeyForPull,
  fetchObservation,
  fetchConfig,
  fetchIssueContext,
  toTask,
} from "./context.ts";
import { checkProposedConfig } from "./proposed-config.ts";
import { subIssuesChangedSinceLabel, findActiveParent, fetchSubIssueTasks } from "./sub-issues.ts";
import { getInboxKey } from "./schemas.ts";

export async function onIssue(context: WebhookContext<"issues">): Promise<void> {
  const { action, issue, label } = context.webhook;
  if (action === "opened") return onLabels(context, issue.labels);
  if (action === "labeled") return onLabels(context, label ? [label] : []);
  const key = getInboxKey(context.webhook);
  await context.engine.notifyFollowers(key);
  return onChange(context, key);
}

/** All that follows a merge reads the PR from GitHub, and no later webhook would correct a stale answer. */
async function waitUntilShownAsMerged({ engine, repository, at }: WebhookContext, number: number) {
  const age = (await engine.now()) - at;
  if (age < MERGE_LAG_MS && (await fetchPull(await repository(), number)).state === "open")
    throw new RetryLaterError(Math.max(100, age / 2));
}

export async function onPull(context: WebhookContext<"pull_request">): Promise<void> {
  const { action, pull_request: pull } = context.webhook;
  if (action === "closed" && pull.merged) await waitUntilShownAsMerged(context, pull.number);
  if (action === "labeled") await onPullLabel(context);
  if (action === "reopened") await onPullReopened(context);
  if (action === "closed") await context.engine.notifyFollowers(getInboxKey(context.webhook));
  if (["closed", "edited", "synchronize"].includes(action)) await wakeRulesPull(context, pull.number);
  await wakeRepository(context);
  await notePullNews(context, [pull.number]);
  if (
    ["closed", "reopened", "synchronize", "edited", "ready_for_review", "converted_to_draft"].includes(action)
  ) {
    const key = await findKeyForPull(context, pull);
    const threadPull = key.number === pull.number ? undefined : pull.number;
    await onChange(context, key, threadPull);
    if (action === "edited" && threadPull) await recheckStatus(context, key, threadPull);
  }
  if (["opened", "reopened", "synchronize"].includes(action)) await checkProposedConfig(context);
}

/** An edit of a description may have removed the status, or put back an old one. */
async function recheckStatus({ engine }: WebhookContext, key: IssueKey, number: number): Promise<void> {
  await engine.cache.set(statusCacheKey(key.repo, number), "");
  await engine.addEffect(key, { effect: { type: "status", number } });
}

/** With no document and no comments, an issue has no status comment, so the first one need not be looked for. */
async function noteNoStatusYet({ engine, webhook: { issue } }: WebhookContext<"issues">, key: IssueKey) {
  if (issue.comments !== 0 || (await engine.store.read(key))) return;
  // A restore may have lost the document since GitHub counted.
  const restoredAt = await engine.restoredAt();
  if (Date.parse(issue.updated_at ?? "") > restoredAt)
    await engine.cache.set(statusCacheKey(key.repo, key.number), noStatusYet(restoredAt));
}

async function onLabels(context: WebhookContext<"issues">, labels: { name: string }[]): Promise<void> {
  if (labels.length === 0) return;
  const { webhook, dispatch } = context;
  const key = getInboxKey(webhook);
  const selectOurs = (startLabel: string) =>
    labels.map(({ name }) => name).filter((name) => parseLabel(name, startLabel));
  const fetchFacts = () =>
    Promise.all([fetchActor(context), fetchIssueContext(context, key, false), noteNoStatusYet(context, key)]);
  // The usual label is almost surely ours, so its requests need not wait for the config.
  const early = selectOurs(DEFAULT_LABEL).length > 0 ? inAdvance(fetchFacts()) : undefined;
  const { config, problems, label: startLabel } = await fetchConfig(context);
  const ours = selectOurs(startLabel);
  if (ours.length === 0) return;

  const [actor, observedContext] = await (early ?? fetchFacts());
  const issueContext = { ...observedContext, config };
  if (problems && actor.writer) return dispatch(key, { type: "misconfigured", issueContext, problems });
  const hasSubIssues = Boolean(webhook.issue.sub_issues_summary?.total);
  if (actor.writer && issueContext.observed.open) {
    const parent = await findActiveParent(context, key);
    if (parent) return dispatch(key, { type: "is-a-task", issueContext, of: parent });
    const wasEdited =
      (await wasEditedAfterEvent(context, key.number, false)) ||
      (hasSubIssues && (await subIssuesChangedSinceLabel(context, key)));
    if (wasEdited) return dispatch(key, { type: "reworded", issueContext, by: actor.login });
  }
  const at = webhook.action === "labeled" ? context.at : undefined;
  const task = actor.writer ? toTask(webhook.issue) : { title: "", body: "" };
  const harnessNames = await context.harnessNames();
  const subIssues = actor.writer && hasSubIssues ? await fetchSubIssueTasks(context, key) : {};
  const input = { issueContext, actor, task, harnessNames, at, ...subIssues };
  for (const label of ours) await dispatch(key, { type: "labelled", label, ...input }, label);
}

async function onChange(context: WebhookContext<"issues" | "pull_request">, key: IssueKey, pull?: number) {
  const issue = await context.engine.store.read(key);
  if (!issue?.threads.length && !issue?.review) return;
  // A merge is final, and the closing of its issue has its own webhook.
  if (context.webhook.action === "closed" && pull && getThreadByPull(issue, pull)?.pull?.state === "merged")
    return;
  const actor = context.webhook.action === "reopened" ? await fetchActor(context) : undefined;
  const observed = await fetchObservation(context, key, issue);
  await context.dispatch(
    key,
    actor?.writer ? { type: "reopened", observed, by: actor.login, pull } : { type: "observed", observed },
  );
}
