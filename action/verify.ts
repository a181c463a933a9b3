import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "../src/github/repository.ts";
import type { Proof } from "../src/merge/contract.ts";
import { prove } from "../src/merge/prove.ts";
import { MAX_RUNS, describeTrial } from "../src/merge/report.ts";
import { AUTHOR } from "../src/worktrees/git/git.ts";
import { cacheInMemory } from "../src/worktrees/local/check.ts";
import { requireHistory } from "../src/worktrees/local/history.ts";
import { openLocalMirror } from "../src/worktrees/local/mirror.ts";
import { findRepository, type LocalRepository } from "../src/worktrees/local/repository.ts";
import { inScratch } from "../src/worktrees/local/scratch.ts";
import { requireGit } from "../src/worktrees/git/version.ts";
import type { Target } from "./target.ts";
import { openRunner } from "./runner.ts";
import type { Inputs } from "./inputs.ts";

const NO_PROOF: Proof = {
  passing: [],
  failing: [],
  held: [],
  unverified: [],
  conflicts: [],
  overlaps: [],
  baseFails: false,
  flaky: false,
  runs: 0,
};

/** The workspace's git objects only save time, so a workspace that is missing, unreadable or partial is ignored. */
async function findWorkspace(): Promise<LocalRepository | undefined> {
  const folder = process.env.GITHUB_WORKSPACE;
  if (!folder || !existsSync(join(folder, ".git"))) return undefined;
  const workspace = await findRepository(folder).catch(() => undefined);
  return (await workspace?.isPartial()) ? undefined : workspace;
}

export async function verifyTarget(repository: Repository, target: Target, inputs: Inputs): Promise<Proof> {
  if (target.kind === "nothing") return NO_PROOF;
  const { base } = target;
  // With no branches, the search proves the base, which is then the merged result.
  const branches = target.kind === "batch" ? target.members : [];
  await requireGit();
  return inScratch(async (scratch, signal) => {
    const local = await openLocalMirror(scratch, await findWorkspace());
    const commits = [base, ...branches].map(({ commit }) => commit);
    await local.fetch({ url: repository.cloneUrl, token: repository.token }, commits);
    await requireHistory(local, base, branches);
    const run = await openRunner(inputs, { local, scratch, signal });
    const proof = await prove({
      mirror: local.mirror,
      base,
      branches,
      author: AUTHOR,
      check: (trial) => run(describeTrial(trial, base.name), trial.commit),
      cache: cacheInMemory(),
      maxRuns: MAX_RUNS,
    });
    if (proof.commit) await local.copyToSource(proof.commit, []);
    return proof;
  });
}
