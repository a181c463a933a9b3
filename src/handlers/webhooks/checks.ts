import type { Issue, Thread } from "../../threads/model/documents.ts";
import { byCommit } from "../../threads/model/indexes.ts";
import { getThread } from "../../threads/model/state.ts";
import { BUTTONS } from "../../threads/wording/pull.ts";
import { getRepositoryKey, wakeLandings } from "./batches.ts";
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
  const { issue, threads } = await readThreadsAtCommit(context, commit);
  if (!issue || !(await isOwnApp(context, app))) return;
  for (const thread of threads) await onButton(context, issue, thread);
}

/** A result for any commit but a thread's head is stale, and finds no thread here. */
async function readThreadsAtCommit(context: WebhookContext, commit: string) {
  const issue = await readIndexed(context, byCommit(context.webhook.repository.id, commit));
  return { issue, threads: issue?.threads.filter(({ pushed }) => pushed === commit) ?? [] };
}

/** A commit status has no `app`. */
export async function onCiResult(context: WebhookContext, commit: string, app?: { id: number }) {
  const { engine, webhook } = context;
  await wakeLandings(context);
  const key = getRepositoryKey(context);
  // A search waits for CI on its combined commits.
  if ((await engine.repositories.read(key))?.trials.some((trial) => trial.commit === commit))
    return engine.addEffect(key, { effect: { type: "batches", installation: webhook.installation.id } });
  const { issue, threads } = await readThreadsAtCommit(context, commit);
  if (!issue || (app && (await isOwnApp(context, app)))) return;
  for (const { id } of threads) await engine.addEffect(issue.key, { effect: { type: "ci", thread: id } });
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
