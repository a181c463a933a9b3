import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Repository } from "../../github/repository.ts";
import { fetchRepoConfig } from "../../github/config/read.ts";
import { RetryLaterError } from "../../github/errors.ts";
import { observeIssue } from "../../github/issues/issues.ts";
import { isWriter } from "../../github/people.ts";
import { parseThreadId } from "../../github/pulls/pulls.ts";
import type { Issue, IssueKey, Thread } from "../../threads/model/documents.ts";
import { byPull } from "../../threads/model/indexes.ts";
import type { Actor, Input, Observation, HarnessNames, IssueContext } from "../../threads/model/inputs.ts";
import { pullsToObserve, getThread } from "../../threads/model/state.ts";
import { visibleText, visibleTitle } from "../../text/markdown/visible.ts";
import type { IssueOrPull, Webhook } from "./schemas.ts";
import { wasEditedSince } from "../../github/issues/activity.ts";

/** What a handler is given. GitHub is not asked anything until `repository` is called. */
export interface WebhookContext<Hook extends Webhook = Webhook> {
  webhook: Hook;
  /** When the webhook came. */
  at: number;
  engine: Engine;
  repository(this: void): Promise<Repository>;
  offer(this: void): Promise<HarnessNames>;
  /** `step` tells apart the inputs that one webhook gives, each of which is applied once. */
  dispatch(this: void, key: IssueKey, input: Input, step?: string): Promise<void>;
}

export type ConfigReading =
  | { config: RepositoryConfig; label: string }
  | { problems: string[]; label: string };

export async function fetchConfig({ repository }: WebhookContext): Promise<ConfigReading> {
  const reading = await fetchRepoConfig(await repository());
  // The mistakes are reported only to someone who used the label.
  return "config" in reading ? { ...reading, label: reading.config.label } : reading;
}

export async function fetchActor({ webhook, repository }: WebhookContext): Promise<Actor> {
  const { login } = webhook.sender;
  return { login, writer: await isWriter(await repository(), login) };
}

/** The text as the webhook has it, which is what the sender saw, whatever was edited since. */
export function toTask({ title, body }: Pick<IssueOrPull, "title" | "body">): Thread["task"] {
  return { title: visibleTitle(title), body: visibleText(body ?? "") };
}

/** For an event that was found later: whether the text is no longer the one that its sender vouched for. */
export async function wasEditedAfterEvent(
  { webhook: { missed }, repository }: WebhookContext,
  number: number,
  isPull: boolean,
): Promise<boolean> {
  return (
    missed !== undefined &&
    (missed.renamed === true || wasEditedSince(await repository(), { number, isPull }, missed.at))
  );
}

export async function fetchObservation(
  { engine, repository }: WebhookContext,
  key: IssueKey,
  issue?: Issue,
): Promise<Observation> {
  return observeIssue(await repository(), key.number, pullsToObserve(issue), await engine.now());
}

export async function fetchSubject(
  handling: WebhookContext,
  key: IssueKey,
  { isPull, config }: Pick<IssueContext, "isPull" | "config">,
): Promise<IssueContext> {
  const seen = await fetchObservation(handling, key, await handling.engine.store.read(key));
  return { key, installation: handling.webhook.installation.id, isPull, config, seen };
}

/** The document that a PR belongs to: its thread's issue, or the PR itself when it is a person's. */
export async function findKeyForPull(
  { engine, webhook, repository }: WebhookContext,
  pull: IssueOrPull,
): Promise<IssueKey> {
  const repo = webhook.repository.id;
  const indexed = await engine.store.find(byPull(repo, pull.number));
  if (indexed !== undefined) return { repo, number: indexed };
  const id = pull.user?.type === "Bot" ? parseThreadId(await repository(), pull) : undefined;
  const key = { repo, number: parseInt(id ?? "0") };
  const thread = id === undefined ? undefined : getThread(await engine.store.read(key), id);
  if (thread?.pull?.number === pull.number) return key;
  // The webhook has overtaken the job that opened the PR.
  if (thread?.pushed && !thread.hold && thread.publishing.pending?.stage === "publish")
    throw new RetryLaterError(250);
  return { repo, number: pull.number };
}
