import { decodeText } from "../../config/read/encoding.ts";
import { listPullsFrom } from "../../github/pulls/pulls.ts";
import { nameRulesBranch } from "../../threads/learning/branches.ts";
import type { ProposedRule, RulesPull } from "../../threads/learning/documents.ts";
import { findRule } from "../../threads/learning/section.ts";
import * as words from "../../threads/wording/repository/learning.ts";
import { triagePull } from "../deliver/triage.ts";
import { digest } from "../digest.ts";
import { explainFailure, repositoryEffect } from "../effect.ts";
import type { RepositoryJob } from "../job.ts";
import { findInstructions } from "../repo/instructions.ts";
import { openJobMirror, type RepoMirror, type RepoSettings } from "../repo/repo-mirror.ts";
import { fetchSecrets } from "../repo/secrets.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import { confirmHead, fetchKnownPull, fetchUnknownPull, openPull, push, refuseIfPurged } from "./branch.ts";
import { catchUp, commitRule, fetchRulesBase } from "./commits.ts";

async function lookUpRule({ mirror }: RepoMirror, commit: string, rule: string) {
  const { path, content } = await findInstructions(mirror, commit);
  return { path, found: findRule(decodeText(content), rule) };
}

/** A value that the repository already contains, as in an example file, is not a leak. */
async function findLeak(repo: RepoMirror, rule: string, base: string): Promise<string | undefined> {
  for (const [secret, { name }] of await fetchSecrets(repo))
    if (rule.includes(secret) && (await repo.mirror.findText(base, [secret])).length === 0) return name;
  return undefined;
}

/** Named after its first rule, so each try picks the same branch, and no PR gets the branch of an earlier one. */
async function nameBranch(repo: RepoMirror, { id }: ProposedRule): Promise<string> {
  return nameRulesBranch(digest(id).slice(0, 8), (await repo.fetchTip("coppice")) !== undefined);
}

/** Returns the reply. It reads from GitHub how far an earlier try has come, so it is safe to repeat from any point. */
async function proposeRule(
  job: RepositoryJob,
  repo: RepoMirror,
  settings: RepoSettings,
  proposed: ProposedRule,
  known: RulesPull | undefined,
): Promise<string> {
  const { rule, source, by } = proposed;
  const open = known ?? (await fetchUnknownPull(repo));
  const base = await fetchRulesBase(repo, settings, open?.base);
  const leak = await findLeak(repo, rule, base.commit);
  if (leak) return words.ruleHoldsSecret(leak);
  const inBase = await lookUpRule(repo, base.commit, rule);
  if (inBase.found) return words.ruleInForce(rule, inBase.path);

  const branch = open?.branch ?? (await nameBranch(repo, proposed));
  const [closed] = open ? [] : await listPullsFrom(repo.repository, branch);
  if (closed && !closed.isOpen) return words.rulePullClosed(rule, closed.number);
  const tip = await repo.fetchTip(branch);
  if (open && !tip) throw new Error(`The branch of #${open.number} is gone.`);
  if (open && tip) await refuseIfPurged(repo, open.number, tip, base);

  const { found } = await lookUpRule(repo, tip ?? base.commit, rule);
  const start = await catchUp(repo, settings, { head: tip ?? base.commit, base, willPush: !found });
  const head = found ? start.head : await commitRule(repo, settings, start.head, proposed);
  if (head !== tip) await push(repo, head, branch, { create: !tip });
  const pull = open ?? (await openPull(repo, settings, { branch, base: base.branch }));
  await confirmHead(repo, pull.number, head);
  const note = known ? undefined : await triagePull(job, pull.number, settings.config, by);
  if (!known) await job.dispatch({ type: "rules-pull-seen", pull });

  const { path } = await findInstructions(repo.mirror, head);
  const isNew = !found || found.includes(`(${source})`);
  return paragraphs(
    words.ruleProposed(rule, { pull: pull.number, path, isNew, conflicts: start.conflicts }),
    note,
  );
}

/** Keeps the PR fit to merge after a push to its branch or its base. */
async function keepMergeable(repo: RepoMirror, settings: RepoSettings, pull: RulesPull): Promise<void> {
  const [tip, base] = [await repo.fetchTip(pull.branch), await fetchRulesBase(repo, settings, pull.base)];
  if (!tip) return;
  const { head } = await catchUp(repo, settings, { head: tip, base, willPush: false });
  if (head === tip) return;
  await refuseIfPurged(repo, pull.number, tip, base);
  await push(repo, head, pull.branch, { create: false });
}

/** Adds the first proposed rule to the repository's one PR of rules. With none, it looks after that PR. */
export const rulesPullEffect = repositoryEffect<"rules-pull">({
  key: "one per document",
  queue: "pushes",
  priority: "normal",
  writes: "urgent",
  tries: 12,
  withoutAccess: "wait",
  async run(job, worker) {
    const [proposed] = job.document?.proposedRules ?? [];
    const pull = await fetchKnownPull(job);
    if (!proposed && !pull) return;
    const repo = await openJobMirror(job, worker);
    const settings = await repo.fetchSettings();
    if (!proposed) return pull && keepMergeable(repo, settings, pull);
    const reply = await proposeRule(job, repo, settings, proposed, pull);
    await job.dispatch({ type: "rule-answered", id: proposed.id, reply });
  },
  async giveUp(job, error) {
    const [proposed] = job.document?.proposedRules ?? [];
    if (!proposed) return;
    const reply = words.ruleNotAdded(proposed.rule, explainFailure(error, "add it"));
    await job.dispatch({ type: "rule-answered", id: proposed.id, reply });
  },
});
