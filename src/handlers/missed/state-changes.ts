import type { Changed } from "../../github/issues/activity.ts";
import { readPull } from "../../github/pulls/pulls.ts";
import type { Issue } from "../../threads/model/documents.ts";
import { byPull } from "../../threads/model/indexes.ts";
import { about, type Missed, type Period } from "./events.ts";

/** A closing, a merge, a push or a label that came off counts whoever did it, so it is enough that the state differs. */
export async function driftOf(
  period: Period,
  item: Changed,
  isNews: boolean,
  now: number,
): Promise<Missed[]> {
  const { engine, repository } = period;
  const owner = item.pull_request ? await engine.store.find(byPull(repository.id, item.number)) : undefined;
  const issue = await engine.store.read({ repo: repository.id, number: owner ?? item.number });
  if (!issue?.threads.length) return [];
  const differs =
    owner === undefined ? issueDiffers(issue, item) : await pullDiffers(period, issue, item, isNews);
  if (!differs) return [];
  const { name, subject } = about(item);
  const action = item.state === "closed" ? "closed" : item.pull_request ? "synchronize" : "unlabeled";
  const sender = { login: repository.app.login, type: "Bot" };
  return [
    {
      id: `drift-${repository.id}-${item.number}-${now}`,
      name,
      at: now,
      payload: { action, sender, ...subject },
    },
  ];
}

function issueDiffers({ seen }: Issue, { state, labels }: Changed): boolean {
  const names = labels.map((label) => (typeof label === "string" ? label : (label.name ?? "")).toLowerCase());
  return seen.open !== (state === "open") || seen.labels.some((label) => !names.includes(label));
}

async function pullDiffers(
  { repository }: Period,
  { threads }: Issue,
  item: Changed,
  isNews: boolean,
): Promise<boolean> {
  const known = threads.find(({ pull }) => pull?.number === item.number)?.pull;
  const state = item.pull_request?.merged_at ? "merged" : item.state;
  if (!known || known.state === "merged") return false;
  if (known.state !== state) return true;
  if (state !== "open" || !isNews) return false;
  const { head, base } = await readPull(repository, item.number);
  return head !== known.head || base !== (known.base ?? base);
}
