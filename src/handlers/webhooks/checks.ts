import type { Issue, Thread } from "../../threads/model/documents.ts";
import { byCommit } from "../../threads/model/indexes.ts";
import { getThread } from "../../threads/model/state.ts";
import { findPullsAtCommit } from "../../threads/repository/queue/wakes.ts";
import { planTrialWakes } from "../../threads/repository/trials.ts";
import { BUTTONS } from "../../threads/wording/pull.ts";
import { getRepositoryKey, notePullNews } from "./batches.ts";
import {
  dispatchCommand,
  readIndexed,
  fetchActor,
  type WebhookContext,
  fetchConfig,
  fetchIssueContext,
} from "./context.ts";

const isOwnApp = async ({ repository }: WebhookContext, app: { id: number }) =>
  app.id === (await repository()).app.id;

export async function onCheckRun(context: WebhookContext<"check_run">): Promise<void> {
  const { action, check_run: check, requested_action: button, repository } = context.webhook;
  if (action === "completed") return onCiResult(context, check.head_sha, check.app);
  const [id = "", pull] = check.external_id?.split("/") ?? [];
  if (id === "together" || id === "evidence") {
    // "Re-run" on `coppice / together` runs the cached failures again, and the checks of a person's PR.
    if (!(await isOwnApp(context, check.app)) || !(await fetchActor(context)).writer) return;
    const key = await context.engine.findKey(repository.id, Number(pull));
    return context.dispatch(key, { type: "batch-rerun-requested" });
  }
  const issue = await context.engine.store.read({ repo: repository.id, number: parseInt(id) || 0 });
  const thread = getThread(issue, id);
  if (!issue || !thread || !(await isOwnApp(context, check.app))) return;
  if (action === "rerequested") return onButton(context, issue, thread);
  const name = BUTTONS.find(({ identifier }) => identifier === button?.identifier)?.identifier;
  if (name) await onButton(context, issue, thread, name);
}

export async function onCheckSuite(context: WebhookContext<"check_suite">): Promise<void> {
  const { head_sha: commit, app } = context.webhook.check_suite;
  if (context.webhook.action === "completed") {
    // A run ends some time after its last job, or with none.
    return onCiResult(context, commit, app);
  }
  const { issue, threads } = await readThreadsAtCommit(context, commit);
  if (!issue || !(await isOwnApp(context, app))) return;
  for (const thread of threads) await onButton(context, issue, thread);
}

/** A result for any commit but a thread's head is stale, and finds no thread here. */
async function readThreadsAtCommit(context: WebhookContext, commit: string) {
  const issue = await readIndexed(context, byCommit(context.webhook.repository.id, commit));
  return { issue, threads: issue?.threads.filter(({ pushed }) => pushed === commit) ?? [] };
}

/** Wakes only the queues and trials that wait for this commit. Coppice's own results are no news to them. */
async function wakeForCommit(context: WebhookContext, commit: string) {
  const { engine, webhook } = context;
  const key = getRepositoryKey(context);
  const document = await engine.repositories.read(key);
  if (!document) return;
  for (const effect of planTrialWakes(document, commit, webhook.installation.id))
    await engine.addEffect(key, { effect });
  await notePullNews(context, findPullsAtCommit(document, commit));
}

/** A commit status has no `app`. */
export async function onCiResult(context: WebhookContext, commit: string, app?: { id: number }) {
  if (app && (await isOwnApp(context, app))) return;
  await wakeForCommit(context, commit);
  await planCiReading(context, commit);
}

/** A check that starts, or runs again, ends a pass that the dashboard shows. No queue or trial waits for that. */
export async function onCiStarted(context: WebhookContext, commit: string, app?: { id: number }) {
  if (!app || !(await isOwnApp(context, app))) await planCiReading(context, commit);
}

async function planCiReading(context: WebhookContext, commit: string) {
  const { issue, threads } = await readThreadsAtCommit(context, commit);
  if (!issue) return;
  for (const { id } of threads)
    await context.engine.addEffect(issue.key, { effect: { type: "ci", thread: id } });
}

/** A named button runs the command of that name. No name means GitHub's own "Re-run". */
async function onButton(context: WebhookContext, { key, isPull }: Issue, thread: Thread, name?: string) {
  const [actor, { config }] = await Promise.all([fetchActor(context), fetchConfig(context)]);
  const issueContext = await fetchIssueContext(context, key, isPull, config);
  const replyTo = { number: thread.pull?.number ?? key.number };
  if (name) {
    await dispatchCommand(context, {
      issueContext,
      actor,
      name,
      text: thread.id,
      replyTo,
      task: thread.task,
    });
  } else if (actor.writer) {
    await context.dispatch(key, { type: "rerun", issueContext, thread: thread.id }, thread.id);
  }
}
