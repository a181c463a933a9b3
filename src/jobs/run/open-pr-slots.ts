import { toIssueKey } from "../../threads/issue/waits.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { getThread } from "../../threads/model/state.ts";
import type { IssueJob } from "../job.ts";

/**
 * Work that will open a PR needs one of the `max-open-prs` slots. A thread that waits for a person, or for other
 * work, gives up its slot.
 */
const isHeadingForPull = ({ hold, waits: { blocked }, kind }: Thread) =>
  !kind && (!hold || "until" in hold) && (!blocked || blocked.on === "reviews");

/** Whether the thread may start work that will open a PR. */
export async function takePullSlot(
  job: IssueJob,
  { id, kind, pull, waits }: Thread,
  limit: number,
): Promise<boolean> {
  if (kind || pull?.state === "open") return true;
  const take = () =>
    job.engine.pullSlots.take(job.issue.key.repo, id, limit, { anyway: waits.ignoresPullLimit });
  if (await take()) return true;
  await freePullSlots(job, id);
  return take();
}

/** Every open PR takes a slot, even if it was reopened or its thread had given up the slot. */
export async function countOpenPulls({ engine, issue }: IssueJob): Promise<void> {
  for (const { id, pull } of issue.threads) {
    if (pull?.state === "open") await engine.pullSlots.take(issue.key.repo, id, 0, { anyway: true });
  }
}

/** Frees the slots that are no longer used, and wakes the next threads in line. Threads never release a slot themselves. */
export async function freePullSlots({ engine, issue }: IssueJob, asking?: string): Promise<void> {
  const { repo } = issue.key;
  for (let slots; (slots = await engine.pullSlots.read(repo));) {
    const { held, line, limit } = slots;
    const gone = [];
    for (const id of [...held, ...line]) {
      const thread = getThread(await engine.store.read(toIssueKey({ repo, thread: id })), id);
      const hasPull = held.includes(id) && thread?.pull?.state === "open";
      if (!thread || !(hasPull || isHeadingForPull(thread))) gone.push(id);
    }
    for (const id of gone) await engine.pullSlots.leave(repo, id);
    if (gone.length > 0) continue;
    for (const id of line.slice(0, Math.max(0, limit - held.length))) {
      if (id !== asking)
        await engine.addEffect(toIssueKey({ repo, thread: id }), { effect: { type: "recheck" } });
    }
    return;
  }
}
