import type { RepositoryConfig } from "../../config/schema/repository.ts";
import type { Engine } from "../../engine/engine.ts";
import type { GitHub } from "../../github/client/client.ts";
import type { Repository } from "../../github/repository.ts";
import { fetchRepoConfig } from "../../github/config/read.ts";
import { RetryLaterError } from "../../github/errors.ts";
import { observeIssue } from "../../github/issues/issues.ts";
import { hasDigestMarker } from "../../github/issues/standing-issue.ts";
import { isWriter } from "../../github/people.ts";
import { parseThreadId } from "../../github/pulls/pulls.ts";
import type { Issue, IssueKey, Thread } from "../../threads/model/documents.ts";
import { byPull } from "../../threads/model/indexes.ts";
import type { Actor, Commented, HarnessNames, Input } from "../../threads/model/inputs.ts";
import { pullsToObserve, getThread } from "../../threads/model/state.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { visibleText, visibleTitle } from "../../text/markdown/visible.ts";
import { getSubject, type IssueOrPull, type Webhook } from "./schemas.ts";
import { wasEditedSince } from "../../github/issues/activity.ts";

export interface HandlerDeps {
  engine: Engine;
  github: GitHub;
  /** The harnesses that some worker can run. */
  harnessNames(this: void): Promise<HarnessNames>;
}

/** No request goes to GitHub until `repository` is called. */
export interface WebhookContext<Name extends Webhook["name"] = Webhook["name"]> extends Omit<
  HandlerDeps,
  "github"
> {
  webhook: Webhook & { name: Name };
  /** When the webhook came. */
  at: number;
  repository(this: void): Promise<Repository>;
  /** Each input is applied once. `step` distinguishes the inputs of one webhook. */
  dispatch(this: void, key: IssueKey, input: Input, step?: string): Promise<void>;
  /** A `dispatch` for an act that sends several webhooks. It applies one input for them all. */
  dispatchAs(this: void, act: string): WebhookContext["dispatch"];
  appLogin(this: void): Promise<string>;
}

/** A file with mistakes gives `problems` and no `config`, but still names the label that starts work. */
export async function fetchConfig({
  repository,
}: WebhookContext): Promise<{ config?: RepositoryConfig; problems?: string[]; label: string }> {
  const reading = await fetchRepoConfig(await repository());
  return "config" in reading ? { config: reading.config, label: reading.config.label } : reading;
}

export async function fetchActor({ webhook, repository }: WebhookContext): Promise<Actor> {
  const { login } = webhook.sender;
  return { login, writer: await isWriter(await repository(), login) };
}

/** The text as the webhook has it, which is what the sender saw, whatever was edited since. */
export function toTask({ title, body }: Pick<IssueOrPull, "title" | "body">): Thread["task"] {
  return { title: visibleTitle(title), body: visibleText(body ?? "") };
}

/** For a missed event: whether the text has changed since its sender saw it. A sender may correct their own text. */
export async function wasEditedAfterEvent(context: WebhookContext, number: number, isPull: boolean) {
  const { webhook } = context;
  const { missed, sender } = webhook;
  if (!missed) return false;
  if (missed.renamed) return true;
  // In another's text, even a tick in a box is an edit, and would hide the author's edit before it.
  const trusted = getSubject(webhook)?.user?.login === sender.login ? sender.login : undefined;
  return wasEditedSince(await context.repository(), { number, isPull }, missed.at, trusted);
}

export async function fetchObservation({ engine, repository }: WebhookContext, key: IssueKey, issue?: Issue) {
  return observeIssue(await repository(), key.number, pullsToObserve(issue), await engine.now());
}

export async function fetchIssueContext(
  context: WebhookContext,
  key: IssueKey,
  isPull: boolean,
  config?: RepositoryConfig,
) {
  const observed = await fetchObservation(context, key, await context.engine.store.read(key));
  const isDigest = !isPull && (await isDigestIssue(context, key));
  return { key, installation: context.webhook.installation.id, isPull, isDigest, config, observed };
}

/** The marker also covers an issue that the digest no longer uses, and the number one whose text was replaced. */
async function isDigestIssue({ engine, webhook }: WebhookContext, { repo, number }: IssueKey) {
  const subject = getSubject(webhook);
  if (subject?.number !== number || subject.user?.type !== "Bot") return false;
  if (hasDigestMarker(subject.body)) return true;
  return (await engine.repositories.read({ repo, number: REPOSITORY }))?.scheduling?.digest?.issue === number;
}

/** The issue that an entry of the index points to. */
export async function readIndexed({ engine, webhook }: WebhookContext, entry: string) {
  const number = await engine.store.find(entry);
  return number === undefined ? undefined : engine.store.read({ repo: webhook.repository.id, number });
}

export async function dispatchCommand(
  context: WebhookContext,
  command: Omit<Commented, "type" | "harnessNames" | "spending">,
) {
  const { key } = command.issueContext;
  const [harnessNames, spending] = [await context.harnessNames(), await context.engine.ledger.spending(key)];
  await context.dispatch(key, { ...command, type: "commented", harnessNames, spending });
}

/** The document that a PR belongs to: its thread's issue, or the PR itself when it is a person's. */
export async function findKeyForPull({ engine, webhook, repository }: WebhookContext, pull: IssueOrPull) {
  const repo = webhook.repository.id;
  const indexed = await engine.store.find(byPull(repo, pull.number));
  if (indexed !== undefined) return { repo, number: indexed };
  const id = pull.user?.type === "Bot" ? parseThreadId(await repository(), pull) : undefined;
  const key = { repo, number: parseInt(id ?? "0") };
  const thread = id === undefined ? undefined : getThread(await engine.store.read(key), id);
  if (thread?.pull?.number === pull.number) return key;
  // The webhook arrived before the job that opened the PR recorded it.
  if (thread?.pushed && !thread.hold && thread.publishing.pending?.stage === "publish")
    throw new RetryLaterError(250);
  return { repo, number: pull.number };
}
