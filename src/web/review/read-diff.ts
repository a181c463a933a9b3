import { setTimeout as sleep } from "node:timers/promises";
import type { IssueKey } from "../../threads/model/documents.ts";
import {
  type Diff,
  diffCacheKey,
  type DiffRequest,
  diffSchema,
  getDiffId,
} from "../../threads/views/diffs.ts";
import type { RequestContext } from "../context.ts";
import { revealUnseen } from "../readable.ts";
import { redactPatch } from "../redact.ts";

/** After these tries the page is sent without the diff, and its script adds it later. */
const POLLING = { tries: 30, intervalMs: 50 };

/** With secrets masked. Undefined if no worker has made it yet. */
export async function requestDiff(
  { env: { engine, secrets } }: RequestContext,
  key: IssueKey,
  request: DiffRequest,
): Promise<Diff | undefined> {
  const readCached = () => engine.cache.get(diffCacheKey(key.repo, request), diffSchema);
  let found = await readCached();
  const effect = { type: "diff", id: getDiffId(request), ...request } as const;
  if (!found && !(await engine.isPending(key, effect))) await engine.addEffect(key, { effect });
  for (let tries = 0; !found && tries < POLLING.tries; tries++) {
    await sleep(POLLING.intervalMs);
    found = await readCached();
  }
  if (!found || "gone" in found) return found;
  const known = await secrets();
  const files = found.files.map((file) => ({
    ...file,
    patch: file.patch && revealUnseen(redactPatch(file.patch, known)),
  }));
  return { ...found, files };
}
