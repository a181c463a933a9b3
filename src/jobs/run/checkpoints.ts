import { setTimeout as sleep } from "node:timers/promises";
import { listCommandLines } from "../../sandbox/processes.ts";
import { escapePlainText } from "../../text/markdown/escape.ts";
import type { Run, SetAsideWork, Work } from "../../threads/model/documents.ts";
import { changesNoCode } from "../../threads/model/state.ts";
import type { Worktree } from "../../worktrees/contract.ts";
import type { IssueJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { storeSetAside } from "../work/set-aside.ts";
import { packWork } from "../work/stored-work.ts";
import { detectCollisions } from "./detect-collisions.ts";
import { listChildHeads, packConversation } from "./save-run.ts";

const MAX_INTERVAL_MS = 60_000;

const joinCommits = (aside: SetAsideWork[]) => aside.map(({ commit }) => commit).join();

/**
 * While `work` runs, periodically stores the run's commits, files, stashes and conversation for other workers, and
 * checks for collisions with other running agents.
 */
export async function withCheckpoints<Result>(
  job: IssueJob,
  repo: RepoMirror,
  run: Run,
  worktree: Worktree,
  work: () => Promise<Result>,
): Promise<Result> {
  const { id, kind, base, work: start } = job.thread;

  const warn = (doing: string) => (error: unknown) => {
    if (!job.claim.lost.aborted) job.log.warn({ err: error }, `Could not ${doing}`);
  };
  let last = start;
  let lastAside: SetAsideWork[] | undefined = job.thread.worktree.aside;
  let hasSnapshot = false;

  async function saveWork(): Promise<Work | undefined> {
    const others = await listChildHeads(job, repo.mirror);
    const { aside = lastAside ?? [], ...current } = await worktree.checkpoint({
      clean: escapePlainText,
      others,
    });
    const isSameWork = current.files === last?.files && current.head === last.head;
    if (isSameWork && joinCommits(aside) === joinCommits(lastAside ?? [])) return undefined;
    const from = base.commit ?? run.from;
    const stored =
      lastAside || aside.length > 0 ? await storeSetAside(job, repo, aside, current.head, from) : undefined;
    const { bundle } = await packWork(job, repo, current, from);
    await job.archive.putCheckpoint(run.number, { work: { ...current, bundle, aside: stored } });
    if (stored) lastAside = aside;
    return (last = current);
  }

  async function save() {
    // Pack the conversation first, so that it never mentions changes that the saved files lack.
    const conversation = await packConversation(worktree, job.archive.limit).catch(
      warn("save a conversation's checkpoint"),
    );
    const processes = await listCommandLines(worktree.mounts.cwd, repo.worker.sandbox.confined);
    const changed = changesNoCode(job.thread) ? undefined : await saveWork();
    await job.archive.putCheckpoint(run.number, { conversation: conversation ?? undefined, processes });
    if (!changed || kind || !job.issue.config.together.enabled) return;
    hasSnapshot = true;
    await detectCollisions(job, repo, run, changed.files).catch(warn("compare running worktrees"));
  }

  const ended = new AbortController();
  const interval = Math.min(MAX_INTERVAL_MS, repo.worker.limits.snapshot);
  const saving = (async () => {
    for (
      let took = 0;
      await sleep(Math.max(interval / 2, interval - took), true, { signal: ended.signal }).catch(() => false);
    ) {
      const began = Date.now();
      await save().catch(warn("save a checkpoint"));
      took = Date.now() - began;
    }
  })();
  try {
    return await work();
  } finally {
    ended.abort();
    await saving;
    if (hasSnapshot)
      await job
        .dispatchToRepository({ type: "snapshot", thread: id })
        .catch(warn("compare running worktrees"));
  }
}
