import type { Issue, Thread } from "../../threads/model/documents.ts";
import { byCommit } from "../../threads/model/indexes.ts";
import { getThread } from "../../threads/model/state.ts";
import { BUTTONS } from "../../threads/wording/pull.ts";
import { getRepositoryKey, onTogetherRerun, wakeLandings, wakeSearch } from "./batches.ts";
import {
  dispatchCommand,
  readIndexed,
  fetchActor,
  type WebhookContext,
  fetchConfig,
  fetchSubject,
} from "./context.ts";

export async function onCheckRun(context: WebhookContext<"check_run">): Promise<void> {
  const { action, check_run: check, requested_action: button, repository } = context.webhook;
  const ours = async () => check.app.id === (await context.repository()).app.id;
  if (action === "completed") return onCiResult(context, check.head_sha, ours);
  const [id = "", pull] = check.external_id?.split("/") ?? [];
  if (id === "together") return (await ours()) ? onTogetherRerun(context, Number(pull)) : undefined;
  const issue = await context.engine.store.read({ repo: repository.id, number: parseInt(id) || 0 });
  const thread = getThread(issue, id);
  if (!issue || !thread || !(await ours())) return;
  if (action === "rerequested") return onButton(context, issue, thread);
  const name = BUTTONS.find(({ identifier }) => identifier === button?.identifier)?.identifier;
  if (name) await onButton(context, issue, thread, name);
}

export async function onCheckSuite(context: WebhookContext<"check_suite">): Promise<void> {
  const { head_sha: commit, app } = context.webhook.check_suite;
  const { issue, threads } = await readThreadsAtCommit(context, commit);
  if (!issue || app.id !== (await context.repository()).app.id) return;
  for (const thread of threads) await onButton(context, issue, thread);
}

export function onStatus(context: WebhookContext<"status">): Promise<void> {
  return onCiResult(context, context.webhook.sha, async () => false);
}

/** A result for any commit but a thread's head is stale, and finds no thread here. */
async function readThreadsAtCommit(context: WebhookContext, commit: string) {
  const issue = await readIndexed(context, byCommit(context.webhook.repository.id, commit));
  return { issue, threads: issue?.threads.filter(({ pushed }) => pushed === commit) ?? [] };
}

async function onCiResult(
  context: WebhookContext,
  commit: string,
  ours: () => Promise<boolean>,
): Promise<void> {
  await wakeLandings(context);
  const document = await context.engine.repositories.read(getRepositoryKey(context));
  if (document?.trials.some((trial) => trial.commit === commit)) return wakeSearch(context);
  const { issue, threads } = await readThreadsAtCommit(context, commit);
  if (!issue || (await ours())) return;
  for (const { id } of threads)
    await context.engine.addEffect(issue.key, { effect: { type: "ci", thread: id } });
}

/** A named button runs the command of that name. No name means GitHub's own "Re-run". */
async function onButton(context: WebhookContext, { key, isPull }: Issue, thread: Thread, name?: string) {
  const [actor, { config }] = await Promise.all([fetchActor(context), fetchConfig(context)]);
  const issueContext = await fetchSubject(context, key, isPull, config);
  const place = { number: thread.pull?.number ?? key.number };
  if (name) {
    await dispatchCommand(context, { issueContext, actor, name, text: thread.id, place, task: thread.task });
  } else if (actor.writer) {
    await context.dispatch(key, { type: "rerun", issueContext, thread: thread.id }, thread.id);
  }
}
