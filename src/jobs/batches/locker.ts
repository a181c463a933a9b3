import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { z } from "zod";
import { createLocker, type LockerSettings } from "../../checks/locker.ts";
import { canLock } from "../../environment/locks/formats.ts";
import type { Locker } from "../../merge/contract.ts";
import { buildCheckSettings, toCommandsMethod } from "../deliver/run-checks.ts";
import { digest } from "../digest.ts";
import { type Job, redirectIfTagsMissing } from "../job.ts";
import { openJobMirror, type RepoMirror, type RepoSettings } from "../repo/repo-mirror.ts";

const LOCKED_TTL_SECONDS = 3 * 24 * 3600;
/** Long enough for one search not to ask a registry that is down again and again. */
const DECLINED_TTL_SECONDS = 120;

const WRONG_WORKER = { declined: "this worker lacks the tags in `runs-on`" };

const storedSchema = z.union([z.object({ packed: z.string() }), z.object({ declined: z.string() })]);

/** Shared by all workers, so that a landing merges the tree that a search has verified. */
function openCache(
  { engine, claim }: Job,
  { env, tools }: RepoSettings["commands"],
): LockerSettings["cache"] {
  const getKey = (key: string) => `lockfile:${claim.key.repo}:${digest([env, tools, key])}`;
  return {
    async get(key) {
      const stored = await engine.cache.get(getKey(key), storedSchema);
      if (!stored || "declined" in stored) return stored;
      return { text: (await promisify(gunzip)(Buffer.from(stored.packed, "base64"))).toString() };
    },
    async set(key, locked) {
      if ("declined" in locked) return engine.cache.set(getKey(key), locked, DECLINED_TTL_SECONDS);
      const packed = (await promisify(gzip)(locked.text)).toString("base64");
      return engine.cache.set(getKey(key), { packed }, LOCKED_TTL_SECONDS);
    },
  };
}

/** Locks lockfiles again in this worker's sandbox. `combined` are the PRs whose code may be in the tree. */
export function openLocker(
  job: Job,
  repo: RepoMirror,
  base: { commit: string; branch?: string },
  combined?: number[],
): Locker {
  const { worker, mirror } = repo;
  const log = (text: string) => job.log.info(text);
  let settings: Promise<RepoSettings> | undefined;

  async function open(signal: AbortSignal): Promise<Locker> {
    // Not through `repo`, whose idea of the base's tip must not move under the caller.
    settings ??= openJobMirror(job, worker).then((own) => own.fetchSettings());
    const { commands, config } = await settings;
    const shared = openCache(job, commands);
    // Such a worker may use what another has locked, but must not keep that one from trying.
    const lacksTags = redirectIfTagsMissing(worker, config["runs-on"]) !== undefined;
    const get = async (key: string) => (await shared.get(key)) ?? (lacksTags ? WRONG_WORKER : undefined);
    async function openCheckout(commit: string) {
      const method = toCommandsMethod({ ...commands, setup: undefined, services: {} }, []);
      const request = { commands: method, base: base.commit, branch: base.branch, combined, signal };
      return (await buildCheckSettings(job, repo, request)).openCheckout(commit, "the merged manifests");
    }
    return createLocker({ mirror, log, cache: { ...shared, get }, openCheckout });
  }
  return {
    canLock,
    lock: (request) => job.interruptible(async (signal) => (await open(signal)).lock(request)),
  };
}
