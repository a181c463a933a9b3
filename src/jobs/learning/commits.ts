// The commits of the PR of rules. Each descends from the branch's tip, so people's edits stay.

import { isUtf8 } from "node:buffer";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { escapePlainText } from "../../text/markdown/escape.ts";
import type { ProposedRule } from "../../threads/learning/documents.ts";
import { formatRule } from "../../threads/learning/rule.ts";
import { addRule, carryRules, isSectionFull } from "../../threads/learning/section.ts";
import { createIgnoreMatcher } from "../../threads/plans/globs.ts";
import { buildRuleCommit, OBSTACLES } from "../../threads/wording/repository/learning.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { encodePath } from "../../worktrees/git/paths.ts";
import { NeedsHumanError } from "../job.ts";
import { findInstructions, type InstructionsFile } from "../repo/instructions.ts";
import { isBehindOnWorkflows } from "../repo/push.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import { isWorkflowPath } from "../work/own-changes.ts";

export interface Base {
  branch: string;
  commit: string;
}

/** Rules go to the branch from which agents start, since that is where their prompts get them. */
export async function fetchRulesBase(
  repo: RepoMirror,
  { config, defaultBranch }: RepoSettings,
  branch = config.base ?? defaultBranch,
): Promise<Base> {
  const commit = await repo.fetchBaseTip(branch);
  if (!commit) throw new NeedsHumanError(OBSTACLES.noBase(branch));
  return { branch, commit };
}

function whyNotEditable({ path, content, isBlocked }: InstructionsFile, { push }: RepositoryConfig) {
  if (isBlocked) return OBSTACLES.brokenLink(path);
  if (createIgnoreMatcher(push.protected)(path) || isWorkflowPath(path)) return OBSTACLES.protected(path);
  return isUtf8(content) && !content.includes(0) ? undefined : OBSTACLES.notUtf8(path);
}

export async function findEditableInstructions(mirror: Mirror, commit: string, config: RepositoryConfig) {
  const file = await findInstructions(mirror, commit);
  const obstacle = whyNotEditable(file, config);
  if (obstacle) throw new NeedsHumanError(obstacle);
  return file;
}

async function writeTree(mirror: Mirror, commit: string, { path, mode }: InstructionsFile, text: string) {
  const id = await mirror.plumbing.writeBlob(Buffer.from(text));
  return mirror.plumbing.editTree(await mirror.tree(commit), [], [{ mode, id, path: encodePath(path) }]);
}

export async function commitRule(
  { mirror, author }: RepoMirror,
  { config, conventions }: RepoSettings,
  parent: string,
  { rule, source, replyTo }: ProposedRule,
): Promise<string> {
  const file = await findEditableInstructions(mirror, parent, config);
  const text = addRule(file.content.toString(), formatRule(rule, { number: replyTo.number, url: source }));
  if (isSectionFull(text)) throw new NeedsHumanError(OBSTACLES.full(file.path));
  const message = escapePlainText(buildRuleCommit(rule, file.path, source, conventions.conventional));
  return mirror.commit(await writeTree(mirror, parent, file, text), [parent], message, author);
}

/** The branch's instructions file, and the commit that the branch has left the base at, if it changes nothing else. */
async function findOnlyChange(mirror: Mirror, head: string, base: Base) {
  const fork = await mirror.mergeBase(base.commit, head);
  const file = await findInstructions(mirror, head);
  const [only, another] = fork ? await mirror.changes(fork, head) : [];
  return fork && only?.path === file.path && !only.from && !another ? { file, fork } : undefined;
}

/** The base's tree with the branch's rules in it. Undefined if the branch changes more than rules. */
async function carryToBase(mirror: Mirror, head: string, base: Base, config: RepositoryConfig) {
  const change = await findOnlyChange(mirror, head, base);
  const onto = await findInstructions(mirror, base.commit);
  if (!change || whyNotEditable(onto, config) || !isUtf8(change.file.content)) return undefined;
  const [from] = await mirror.plumbing.readPath([change.fork], encodePath(change.file.path));
  const text = carryRules({
    from: from?.toString() ?? "",
    to: change.file.content.toString(),
    onto: onto.content.toString(),
  });
  return text === undefined ? undefined : writeTree(mirror, base.commit, onto, text);
}

/**
 * Merges the base in, but only where that is needed, since a push may dismiss approvals: the two conflict, the base now
 * has its instructions in another file, or GitHub would refuse a push that is planned because of older workflows.
 */
export async function catchUp(
  repo: RepoMirror,
  { config }: RepoSettings,
  { head, base, willPush }: { head: string; base: Base; willPush: boolean },
): Promise<{ head: string; conflicts: boolean }> {
  const { mirror, author } = repo;
  if (await mirror.isAncestor(base.commit, head)) return { head, conflicts: false };
  const [merge] = await mirror.plumbing.mergePairs([[head, base.commit]]);
  const [ours, theirs] = [await findInstructions(mirror, head), await findInstructions(mirror, base.commit)];
  const conflicts = !merge?.clean;
  let tree =
    conflicts || ours.path !== theirs.path ? await carryToBase(mirror, head, base, config) : undefined;
  if (!tree && !conflicts && willPush && (await isBehindOnWorkflows(repo, head, base.branch)))
    tree = merge.tree;
  if (!tree) return { head, conflicts };
  const message = escapePlainText(`Merge ${base.branch}`);
  return { head: await mirror.commit(tree, [head, base.commit], message, author), conflicts: false };
}
