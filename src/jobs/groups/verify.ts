import { checkDiff } from "../../checks/combined.ts";
import { duration } from "../../config/schema/units.ts";
import { prove } from "../../merge/prove.ts";
import type { Outcome, Trial } from "../../merge/search/contract.ts";
import { getGroupOwner, type MergeGroup } from "../../threads/repository/merge-groups.ts";
import {
  GROUP_ANSWERS,
  GROUP_REASONS,
  type GroupAnswer,
} from "../../threads/wording/repository/merge-groups.ts";
import { BASE } from "../batches/combining.ts";
import { fetchIsAccepted } from "../batches/tracked-pulls.ts";
import { openOutcomeCache } from "../deliver/outcomes.ts";
import type { RepositoryJob } from "../job.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { fetchCiResult } from "../trials/ci.ts";
import { withTrials } from "../trials/runner.ts";
import { type GroupFacts, judgeMembers } from "./look.ts";

/** Far more than it takes to tell one commit's failure from a flake, and from a failure of the base. */
const MAX_RUNS = 20;

/** A search whose only branch is the group, so that a failure is repeated and compared with the base. */
async function runCommands(job: RepositoryJob, repo: RepoMirror, group: MergeGroup, facts: GroupFacts) {
  const { base, members, method } = facts;
  const outcomes = new Map<string, Outcome>();
  const stored = openOutcomeCache(job, method, base.branch, Infinity);
  const numbers = members.map(({ number }) => String(number));
  const proof = await withTrials(job, repo, { ...facts, owner: getGroupOwner(group) }, ({ run, ...trials }) =>
    prove({
      ...trials,
      mirror: repo.mirror,
      author: repo.author,
      base: { name: BASE, commit: base.commit },
      branches: [{ name: "group", commit: group.commit }],
      maxRuns: MAX_RUNS,
      check: (trial: Trial, signal) =>
        run({ ...trial, names: trial.names.length > 0 ? numbers : [] }, signal),
      cache: {
        get: async (tree) => outcomes.get(tree) ?? stored.get(tree),
        set: async (tree, outcome) => void outcomes.set(tree, outcome),
      },
    }),
  );
  const [failure] = proof.failing;
  if (failure) return GROUP_ANSWERS[failure.weakened ? "weakened" : "fails"](facts, failure.log);
  if (proof.passing.length === 0 || !proof.tree)
    return proof.baseFails
      ? GROUP_ANSWERS.baseFails(facts, proof.baseLog)
      : GROUP_ANSWERS.unverified(GROUP_REASONS.undecided);

  const outcome = outcomes.get(proof.tree);
  if (outcome) await stored.set(proof.tree, outcome);
  for (const member of members)
    if (outcome?.accepted?.includes(member.head) && !(await fetchIsAccepted(job, member)))
      return GROUP_ANSWERS.unaccepted(member.number);
  return GROUP_ANSWERS.passes(facts, outcome ?? {});
}

/** GitHub starts CI on a group's commit, so that needs no branch of Coppice's. Throws `WaitingError` while it runs. */
async function readCi(
  job: RepositoryJob,
  { repository, mirror }: RepoMirror,
  { commit, seenAt }: MergeGroup,
  facts: GroupFacts & { names: string[] },
) {
  const { base, members, config, names } = facts;
  const fetchHeads = () =>
    Promise.all(
      members.map(async (one) => ({ commit: one.head, isAccepted: await fetchIsAccepted(job, one) })),
    );
  const trial = { commit, fetchHeads, repeat: false, purpose: "the merge group" };
  const diff = await checkDiff(mirror, base.commit, trial);
  if (!diff.passed) return GROUP_ANSWERS.weakened(facts, diff.log);

  const left = seenAt + duration.parse(config.together.deadline) - (await job.engine.now());
  const { hasFailed, log, absent } = await fetchCiResult(repository, {
    commit,
    names,
    base: base.branch,
    left,
  });
  if (hasFailed) return GROUP_ANSWERS.fails(facts, log);
  return absent.length > 0
    ? GROUP_ANSWERS.unverified(GROUP_REASONS.noCiResult(absent.map(({ name }) => name)))
    : GROUP_ANSWERS.passes(facts, {});
}

export async function verifyGroup(
  job: RepositoryJob,
  repo: RepoMirror,
  group: MergeGroup,
  facts: GroupFacts,
): Promise<GroupAnswer> {
  const { method, members } = facts;
  const answer = await (method.kind === "ci"
    ? readCi(job, repo, group, { ...facts, names: method.names })
    : runCommands(job, repo, group, facts));
  // A PR may have got its own verdict during the run.
  return (await judgeMembers(job, members)) ?? answer;
}
