import { existsSync } from "node:fs";
import { join } from "node:path";
import { info } from "@actions/core";
import { CombinedChecks } from "../src/checks/combined.ts";
import { cacheInMemory } from "../src/checks/local.ts";
import { toSeenVerdict } from "../src/checks/report.ts";
import { getRemote, type Repository } from "../src/github/repository.ts";
import type { Batch } from "../src/merge/contract.ts";
import type { Outcome, Trial } from "../src/merge/search/contract.ts";
import { prove } from "../src/merge/prove.ts";
import { MAX_RUNS, describeTrial } from "../src/merge/report.ts";
import { AUTHOR } from "../src/worktrees/git/git.ts";
import { requireHistory } from "../src/worktrees/local/history.ts";
import { openLocalMirror } from "../src/worktrees/local/mirror.ts";
import { findRepository, type LocalRepository } from "../src/worktrees/local/repository.ts";
import { inScratch } from "../src/worktrees/local/scratch.ts";
import { requireGit } from "../src/worktrees/git/version.ts";
import { describeUnread, type FindApprover, type Head, openApprovals } from "./approvals.ts";
import type { Inputs } from "./inputs.ts";
import { fetchGroupBase, fetchGroupHeads } from "./merge-group.ts";
import { inRun, openChecks } from "./runner.ts";
import { verifySingle } from "./single.ts";
import type { Target } from "./target.ts";
import { NO_PROOF, type Verified } from "./verified.ts";

/** The workspace's git objects only save time, so a workspace that is missing, unreadable or partial is ignored. */
async function findWorkspace(): Promise<LocalRepository | undefined> {
  const folder = process.env.GITHUB_WORKSPACE;
  if (!folder || !existsSync(join(folder, ".git"))) return undefined;
  const workspace = await findRepository(folder).catch(() => undefined);
  return (await workspace?.isPartial()) ? undefined : workspace;
}

interface Search {
  batch: Batch;
  checks: CombinedChecks;
  verify: string[];
  inputs: Inputs;
  /** The pull requests in a trial. */
  fetchHeads(this: void, trial: Trial): Promise<Head[]>;
  findApprover: FindApprover;
}

async function verifyTogether({
  batch,
  checks,
  verify,
  inputs,
  fetchHeads,
  findApprover,
}: Search): Promise<Verified> {
  const { base, branches } = batch;
  let runs = 0;
  let weakenedGroup = false;

  async function check(trial: Trial): Promise<Outcome> {
    async function fetchApprovals() {
      const heads = [];
      for (const head of await fetchHeads(trial))
        heads.push({ commit: head.commit, isAccepted: Boolean(await findApprover(head)) });
      return heads;
    }
    const outcome = await inRun(++runs, describeTrial(trial, base.name), () =>
      checks.check({ ...trial, purpose: "the combined commit", fetchHeads: fetchApprovals }),
    );
    info(`Run ${runs} ${outcome.passed ? "passed" : outcome.weakened ? "weakens the checks" : "failed"}.`);
    weakenedGroup = branches.length === 0 && outcome.weakened === true;
    // The log names each command by its input.
    let { log } = outcome;
    for (const input of ["run", "setup"] as const)
      if (inputs[input]) log = log.replace(`$ ${inputs[input]}\n`, `$ ${input}\n`);
    return { ...outcome, log };
  }

  const proof = await prove({ ...batch, check, cache: cacheInMemory(), maxRuns: MAX_RUNS }).finally(
    checks.close,
  );
  proof.flaky ||= checks.seen.flaky.length > 0;
  return { proof, weakenedGroup, seen: toSeenVerdict(checks, verify, base.commit) };
}

export async function verifyTarget(
  repository: Repository,
  target: Target,
  inputs: Inputs,
): Promise<Verified> {
  if (target.kind === "nothing") return { proof: NO_PROOF };
  const { base } = target;
  // With no branches, the search proves the base, which is then the merged result.
  const branches = target.kind === "batch" ? target.members : [];
  const group = target.kind === "merged" ? target.group : undefined;
  await requireGit();
  return inScratch(async (scratch, signal) => {
    const local = await openLocalMirror(scratch, await findWorkspace());
    const commits = [base, ...branches].map(({ commit }) => commit);
    await local.fetch(getRemote(repository), commits);
    await requireHistory(local, base, branches);
    // A push has nothing to be compared with, so any failing test fails it.
    const comparedWith =
      target.kind === "batch" ? base.commit : group && (await fetchGroupBase(repository, local, base, group));
    const { settings, findCause, locker } = await openChecks(inputs, target.notes, {
      local,
      scratch,
      signal,
      base: { name: base.name, commit: comparedWith ?? base.commit },
      tips: [base, ...branches],
      defaultBranch: await repository.defaultBranch(),
      origin: getRemote(repository),
    });
    const findApprover = openApprovals(repository, target.notes);
    const settle = inputs.resolve ? { locker } : undefined;
    const batch = { mirror: local.mirror, base, branches, author: AUTHOR, settle };
    const fetchHeads = async ({ names, commit }: Trial) =>
      group && comparedWith
        ? fetchGroupHeads(repository, local, { ...group, base: comparedWith, commit }).catch(
            (error: unknown) => {
              target.notes.push(describeUnread("the queue's pull requests", error));
              return [];
            },
          )
        : branches.filter(({ name }) => names.includes(name));

    const [only, ...others] = branches;
    const verified = await (only && others.length === 0
      ? verifySingle(batch, only, settings, inputs, findApprover)
      : verifyTogether({
          batch,
          checks: new CombinedChecks(settings, comparedWith),
          verify: settings.verify,
          inputs,
          fetchHeads,
          findApprover,
        }));
    if (verified.proof.commit) await local.copyToSource(verified.proof.commit, []);
    const { baseFails, baseLog } = verified.proof;
    return { ...verified, cause: baseFails ? findCause(base.commit, baseLog) : undefined };
  });
}
