import type { Thread } from "../../threads/model/documents.ts";
import { threadOf } from "../../threads/model/state.ts";
import { keyOfRef } from "../../threads/issue/waits.ts";
import type { Job } from "../job.ts";

/** Work that is on its way to a PR needs a place. What waits for a person, or for others, lets the next one go ahead. */
const isOnItsWay = ({ hold, waits: { blocked }, kind }: Thread) =>
  !kind && (!hold || "until" in hold) && (!blocked || blocked.on === "reviews");

/** Whether the thread may start work that will open a PR. */
export async function takePlace(
  job: Job,
  { id, kind, pull, waits: { ignoresPullLimit: placed } }: Thread,
  limit: number,
): Promise<boolean> {
  if (kind || pull?.state === "open") return true;
  const take = () => job.engine.places.take(job.issue.key.repo, id, limit, { anyway: placed });
  if (await take()) return true;
  await freePlaces(job, id);
  return take();
}

/** A PR counts however it came to be open: after work that was held back, or by being reopened. */
export async function countOpenPulls({ engine, issue }: Job): Promise<void> {
  for (const { id, pull } of issue.threads) {
    if (pull?.state === "open") await engine.places.take(issue.key.repo, id, 0, { anyway: true });
  }
}

/** Places are not given back. Whoever needs one finds out which are no longer used, and wakes those who are next. */
export async function freePlaces({ engine, issue }: Job, asking?: string): Promise<void> {
  const { repo } = issue.key;
  for (let places; (places = await engine.places.read(repo));) {
    const { held, line, limit } = places;
    const gone = [];
    for (const id of [...held, ...line]) {
      const thread = threadOf(await engine.store.read(keyOfRef({ repo, thread: id })), id);
      const hasPull = held.includes(id) && thread?.pull?.state === "open";
      if (!thread || !(hasPull || isOnItsWay(thread))) gone.push(id);
    }
    for (const id of gone) await engine.places.leave(repo, id);
    if (gone.length > 0) continue;
    for (const id of line.slice(0, Math.max(0, limit - held.length))) {
      if (id !== asking) await engine.plan(keyOfRef({ repo, thread: id }), { effect: { type: "recheck" } });
    }
    return;
  }
}
