import type { ChangedIssue } from "../../github/issues/activity.ts";
import { fetchPull } from "../../github/pulls/pulls.ts";
import type { Issue } from "../../threads/model/documents.ts";
import { byPull } from "../../threads/model/indexes.ts";
import { toWebhookSubject, type MissedWebhook, type Activity } from "./events.ts";

/** It does not matter who closed, merged, pushed or removed a label, so comparing the state is enough. */
export async function findMissedStateChange(
  activity: Activity,
  item: ChangedIssue,
  isRecent: boolean,
  now: number,
): Promise<MissedWebhook[]> {
  const { engine, repository } = activity;
  const owner = item.pull_request ? await engine.store.find(byPull(repository.id, item.number)) : undefined;
  const issue = await engine.store.read({ repo: repository.id, number: owner ?? item.number });
  if (!issue?.threads.length) return [];
  const differs =
    owner === undefined ? issueDiffers(issue, item) : await pullDiffers(activity, issue, item, isRecent);
  if (!differs) return [];
  const { name, subject } = toWebhookSubject(item);
  const action = item.state === "closed" ? "closed" : item.pull_request ? "synchronize" : "unlabeled";
  const sender = { login: repository.app.login, type: "Bot" };
  const id = `drift-${repository.id}-${item.number}-${now}`;
  return [{ id, name, at: now, payload: { action, sender, ...subject } }];
}

function issueDiffers({ seen }: Issue, { state, labels }: ChangedIssue): boolean {
  const names = labels.map((label) => (typeof label === "string" ? label : (label.name ?? "")).toLowerCase());
  return seen.open !== (state === "open") || seen.labels.some((label) => !names.includes(label));
}

async function pullDiffers(
  { repository }: Activity,
  { threads }: Issue,
  item: ChangedIssue,
  isRecent: boolean,
) {
  const known = threads.find(({ pull }) => pull?.number === item.number)?.pull;
  const state = item.pull_request?.merged_at ? "merged" : item.state;
  if (!known || known.state === "merged") return false;
  if (known.state !== state) return true;
  if (state !== "open" || !isRecent) return false;
  const { head, base } = await fetchPull(repository, item.number);
  return head !== known.head || base !== (known.base ?? base);
}
