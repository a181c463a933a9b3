// The PR of rules on GitHub, and its branch.

import { deleteMergedBranch } from "../../github/branches.ts";
import { withRetry } from "../../github/client/retry.ts";
import { fetchPull, type PullRequest } from "../../github/pulls/pulls.ts";
import { findRulesPull, openRulesPull } from "../../github/pulls/rules-pull.ts";
import { asConventional } from "../../text/commit-subjects.ts";
import { isRulesBranch } from "../../threads/learning/branches.ts";
import type { RulesPull } from "../../threads/learning/documents.ts";
import { withCommandForm } from "../../threads/wording/comments.ts";
import { fillTemplate } from "../../threads/wording/conventions.ts";
import { paragraphs } from "../../threads/wording/format.ts";
import * as words from "../../threads/wording/repository/learning.ts";
import { NeedsHumanError, type RepositoryJob } from "../job.ts";
import { fetchPurged } from "../repo/purged.ts";
import { pushCommit } from "../repo/push.ts";
import type { RepoMirror, RepoSettings } from "../repo/repo-mirror.ts";
import type { Base } from "./commits.ts";

const toOpenPull = ({ number, state, branch, base }: PullRequest) =>
  state === "open" && branch !== undefined ? { number, branch, base } : undefined;

/** The PR that the document names, if it is still open. Otherwise that is forgotten. */
export async function fetchKnownPull(job: RepositoryJob): Promise<RulesPull | undefined> {
  const known = job.document?.rulesPull;
  if (!known) return undefined;
  const repository = await job.repository();
  const found = await fetchPull(repository, known.number);
  if (found.state === "merged") await deleteMergedBranch(repository, known.branch, found.head);
  const pull = toOpenPull(found);
  if (pull?.base !== known.base) await job.dispatch({ type: "rules-pull-seen", pull });
  return pull;
}

/** One that the document does not name: it was reopened, or its job died before it could record it. */
export async function fetchUnknownPull({ repository }: RepoMirror): Promise<RulesPull | undefined> {
  const number = await findRulesPull(repository, isRulesBranch);
  return number === undefined ? undefined : toOpenPull(await fetchPull(repository, number));
}

export async function openPull(
  { repository }: RepoMirror,
  { config, conventions }: RepoSettings,
  { branch, base }: Omit<RulesPull, "number">,
): Promise<RulesPull> {
  const { conventional, linted, template } = conventions;
  const title = words.RULES_PULL_TITLE;
  const number = await openRulesPull(repository, {
    title: conventional ? asConventional(`docs: ${title.toLowerCase()}`, { linted }) : title,
    text: paragraphs(
      withCommandForm(words.RULES_PULL_TEXT, config["bare-commands"]),
      template && fillTemplate(template),
    ),
    head: branch,
    base,
    draft: config["pull-requests"].draft,
  });
  return { number, branch, base };
}

export async function refuseIfPurged(repo: RepoMirror, number: number, head: string, base: Base) {
  const purged = (await fetchPurged(repo, base, [{ number, head }])).get(number);
  if (purged) throw new NeedsHumanError(words.OBSTACLES.purged(number, base.branch, purged));
}

/** Throws, for another try, if someone else has pushed meanwhile. */
export async function push(
  repo: RepoMirror,
  commit: string,
  branch: string,
  { create }: { create: boolean },
) {
  const result = await pushCommit(repo, commit, branch, { create });
  if (result.kind === "moved") throw new Error(`Someone else keeps pushing to ${branch}.`);
  if (result.kind === "refused")
    throw new NeedsHumanError(words.OBSTACLES.pushRefused(branch, result.reason));
}

/**
 * A PR reads as open for a while after its merge, and a push that comes too late never becomes its head. So a rule has
 * arrived only when GitHub shows that head. Throws, for another try, if it does not.
 */
export function confirmHead({ repository }: RepoMirror, number: number, head: string): Promise<void> {
  const confirm = async () => {
    if ((await fetchPull(repository, number)).head !== head)
      throw new Error(`GitHub does not show the new commit in #${number}.`);
  };
  return withRetry(confirm, () => true);
}
