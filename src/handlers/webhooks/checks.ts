import type { Issue, Thread } from "../../threads/model/documents.ts";
import { byCommit } from "../../threads/model/indexes.ts";
import { getThread } from "../../threads/model/state.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { BUTTONS } from "../../threads/wording/pull.ts";
import { onTogetherRerun, wakeLandings, wakeSearch } from "./batches.ts";
import { fetchActor, type WebhookContext, fetchConfig, fetchSubject } from "./context.ts";
import type { WebhookOf } from "./schemas.ts";

export async function onCheckRun(handling: WebhookContext<WebhookOf<"check_run">>): Promise<void> {
  const { action, check_run: check, requested_action: button, repository } = handling.webhook;
  const ours = async () => check.app.id === (await handling.repository()).app.id;
  if (action === "completed") return onCiResult(handling, check.head_sha, ours);
  const [id = "", pull] = check.external_id?.split("/") ?? [];
  if (id === "together") return (await ours()) ? onTogetherRerun(handling, Number(pull)) : undefined;
  const issue = await handling.engine.store.read({ repo: repository.id, number: parseInt(id) || 0 });
  const thread = getThread(issue, id);
  if (!issue || !thread || !(await ours())) return;
  if (action === "rerequested") return onButton(handling, issue, thread);
  const name = BUTTONS.find(({ identifier }) => identifier === button?.identifier)?.identifier;
  if (name) await onButton(handling, issue, thread, name);
}

export async function onCheckSuite(handling: WebhookContext<WebhookOf<"check_suite">>): Promise<void> {
  const { head_sha: commit, app } = handling.webhook.check_suite;
  const { issue, threads } = await readThreadsAtCommit(handling, commit);
  if (!issue || app.id !== (await handling.repository()).app.id) return;
  for (const thread of threads) await onButton(handling, issue, thread);
}

export function onStatus(handling: WebhookContext<WebhookOf<"status">>): Promise<void> {
  return onCiResult(handling, handling.webhook.sha, async () => false);
}

/** A result for any commit but a thread's head is stale, and finds no thread here. */
async function readThreadsAtCommit({ engine, webhook }: WebhookContext, commit: string) {
  const repo = webhook.repository.id;
  const number = await engine.store.find(byCommit(repo, commit));
  const issue = number === undefined ? undefined : await engine.store.read({ repo, number });
  return { issue, threads: issue?.threads.filter(({ pushed }) => pushed === commit) ?? [] };
}

async function onCiResult(
  handling: WebhookContext,
  commit: string,
  ours: () => Promise<boolean>,
): Promise<void> {
  await wakeLandings(handling);
  const key = { repo: handling.webhook.repository.id, number: REPOSITORY };
  const document = await handling.engine.repositories.read(key);
  if (document?.trials.some((trial) => trial.commit === commit)) return wakeSearch(handling);
  const { issue, threads } = await readThreadsAtCommit(handling, commit);
  if (!issue || (await ours())) return;
  for (const { id } of threads) await handling.engine.plan(issue.key, { effect: { type: "ci", thread: id } });
}

/** A button stands for the command of its name. Without one, it is GitHub's own "Re-run". */
async function onButton(
  handling: WebhookContext,
  { key, isPull }: Issue,
  thread: Thread,
  name?: string,
): Promise<void> {
  const [actor, reading] = await Promise.all([fetchActor(handling), fetchConfig(handling)]);
  const subject = await fetchSubject(handling, key, {
    isPull,
    config: "config" in reading ? reading.config : undefined,
  });
  const place = { number: thread.pull?.number ?? key.number };
  if (name) {
    const offer = await handling.offer();
    await handling.dispatch(key, {
      type: "commented",
      subject,
      actor,
      name,
      text: thread.id,
      place,
      task: thread.task,
      offer,
      spending: await handling.engine.ledger.spending(key),
    });
  } else if (actor.writer) {
    await handling.dispatch(key, { type: "rerun", subject, thread: thread.id }, thread.id);
  }
}
