import type { Batch } from "../merge/contract.ts";
import { AUTHOR } from "../worktrees/git/git.ts";
import { chooseBase, findDefaultBranch } from "../worktrees/local/default-branch.ts";
import { requireFiles, requireHistory } from "../worktrees/local/history.ts";
import { type LocalMirror, openLocalMirror } from "../worktrees/local/mirror.ts";
import { findRepository, type LocalRepository } from "../worktrees/local/repository.ts";
import { inScratch, InterruptedError } from "../worktrees/local/scratch.ts";
import type { Scratch } from "../worktrees/scratch.ts";
import { requireGit } from "../worktrees/git/version.ts";

export interface BatchFlags {
  repo?: string;
  base?: string;
  json?: boolean;
}

export interface LocalBatch {
  batch: Batch;
  repository: LocalRepository;
  defaultBranch?: string;
  local: LocalMirror;
  scratch: Scratch;
  signal: AbortSignal;
}

/** Runs `command` on a scratch mirror of the branches that the arguments name. Returns its exit code. */
export async function withBatch(
  refs: string[],
  flags: BatchFlags,
  command: (opened: LocalBatch) => Promise<number>,
): Promise<number> {
  // A reader that closes the pipe early, as `head` does, must not stop the scratch files from being removed.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  await requireGit();
  const repository = await findRepository(flags.repo);
  const defaultBranch = await findDefaultBranch(repository);
  const baseRef = flags.base ?? (await chooseBase(repository, defaultBranch, refs));
  const { base, branches } = await repository.resolveCommits(baseRef, [...new Set(refs)]);
  if (flags.base === undefined) base.name = baseRef.replace(/^refs\/(heads|remotes)\//, "");
  try {
    return await inScratch(async (scratch, signal) => {
      const local = await openLocalMirror(scratch, repository);
      await requireHistory(local, base, branches);
      if (await repository.isPartial()) await requireFiles(local, [base, ...branches]);
      const batch = { mirror: local.mirror, base, branches, author: AUTHOR };
      return command({ batch, repository, defaultBranch: defaultBranch?.name, local, scratch, signal });
    });
  } catch (error) {
    if (!(error instanceof InterruptedError)) throw error;
    console.error(error.message);
    return error.exitCode;
  }
}
