import { z } from "zod";
import type { Performed, Task } from "../engine/perform.ts";
import { isRefusal, Paused } from "../github/errors.ts";
import type { Loss } from "../threads/documents.ts";
import { activeRun, threadOf } from "../threads/state.ts";
import { takeCensus } from "./census.ts";
import { type Errand, Refused, type Services } from "./job.ts";

/** What is still to be done waits this long for its repository to come back, and looks this often. */
const PARKED = { seconds: 30 * 24 * 3600, every: 60_000 };
const parkedMemo = (repo: number) => `parked:${repo}`;

export async function changeAccess(
  job: Errand,
  { installation, lost }: { installation: number; lost?: Loss },
): Promise<void> {
  const { engine, task } = job;
  if (lost) await engine.memos.set(parkedMemo(task.key.repo), true, PARKED.seconds);
  await engine.directory.setLost(task.key.repo, lost);
  for (const { key } of await engine.store.list(task.key.repo, 0))
    await job.dispatchTo(key, { type: "access", installation, lost });
}

/** What becomes of an effect while its repository is lost. Nothing when it is not, or when the effect can be done. */
export async function whileLost(
  { engine }: Services,
  { key, effect, lease }: Task,
): Promise<{ performed: Performed } | undefined> {
  const { installation, lost } = (await engine.directory.get(key.repo)) ?? {};
  if (!lost || !installation || ["access", "wake", "tick"].includes(effect.type)) return undefined;
  const issue = await engine.store.dispatch(key, { type: "access", installation, lost }, { lease });
  const thread = "thread" in effect ? threadOf(issue, effect.thread) : undefined;
  const waits =
    "at" in effect ||
    ["settle", "land", "ask"].includes(effect.type) ||
    (effect.type === "run" && thread !== undefined && activeRun(thread) !== undefined);
  const isHopeful = waits && (await engine.memos.get(parkedMemo(key.repo), z.boolean()));
  return { performed: isHopeful ? { wait: PARKED.every } : undefined };
}

/** A refusal can come before the webhook that explains it, or in its place. Then the effect is tried anew. */
export async function mindingAccess(
  services: Services,
  task: Task,
  work: () => Promise<Performed>,
): Promise<Performed> {
  const before = await services.engine.directory.get(task.key.repo);
  try {
    return await work();
  } catch (error) {
    if (!(isRefusal(error) || error instanceof Refused) || !before) throw error;
    const now = (await takeCensus(services, task)).find(({ id }) => id === before.id);
    if (now?.installation !== before.installation || (now.lost && !before.lost)) throw new Paused(1000);
    throw error;
  }
}
