import { ensureCheck } from "../../github/checks.ts";
import { postOnce } from "../../github/issues/comments.ts";
import { closePull, fetchPull, listPullsFrom, openPull } from "../../github/pulls/pulls.ts";
import { asConventional } from "../../text/commit-subjects.ts";
import type { Landing } from "../../threads/repository/landings.ts";
import { CHECK_NAME } from "../../threads/wording/verdict.ts";
import * as words from "../../threads/wording/repository/landing.ts";
import { deleteCombinedBranch } from "../batches/kept-branches.ts";
import { readTrackedPull } from "../batches/tracked-pulls.ts";
import { triagePull } from "../deliver/triage.ts";
import { NeedsHumanError, type RepositoryJob } from "../job.ts";
import { pushCombined } from "../repo/push.ts";
import type { LandingAttempt, LandingEntry } from "./landing-attempt.ts";

const getIntegrationBranch = ({ id, startedAt }: Landing) => `coppice/landing/${id}-${startedAt}`;

/** Opens the one PR that contains all PRs of the landing. `rebuild` makes the combined commit if it is not pushed yet. */
export async function openIntegration(
  attempt: LandingAttempt,
  tree: string,
  rebuild: () => Promise<string>,
): Promise<LandingEntry> {
  const { repo, landing } = attempt;
  const { repository } = repo;
  if (landing.integration) return landing.integration;
  const branch = getIntegrationBranch(landing);
  const head = (await repo.fetchTip(branch)) ?? (await rebuild());
  const base = { branch: landing.base, commit: landing.tip };
  const refusal = await pushCombined(repo, branch, { commit: head, base, pulls: landing.pulls });
  if (refusal) throw new NeedsHumanError(refusal);

  // Where Coppice's checks are required, this PR needs them too.
  const output = { title: words.PASSED_AS_ONE, summary: words.provedForLanding(landing, tree) };
  await ensureCheck(repository, {
    name: CHECK_NAME,
    commit: head,
    id: `landing/${landing.id}`,
    conclusion: "success",
    output,
  });
  const title = words.integrationTitle(landing);
  const { config, conventions } = attempt.settings;
  const pull = {
    thread: "landing",
    title: conventions.conventional ? asConventional(title, conventions) : title,
    description: { top: "", text: words.integrationBody(landing, tree) },
  };
  const [known] = await listPullsFrom(repository, branch);
  const { number } =
    known ?? (await openPull(repository, { ...pull, head: branch, base: landing.base, draft: false }));
  const text = await triagePull(attempt.job, number, config, landing.by);
  if (text) await postOnce(repository, { number }, { topic: "reviewers", text, since: landing.startedAt });
  landing.integration = { number, head, tree };
  await attempt.save();
  return landing.integration;
}

/** After a squash or a rebase GitHub does not know that the PRs of the set have landed. */
export async function settleMembers(
  job: RepositoryJob,
  landing: Landing,
  integration: number,
): Promise<void> {
  const repository = await job.repository();
  // Children first, so that none is restacked because its parent has landed.
  for (const entry of landing.pulls.toReversed()) {
    const pull = await fetchPull(repository, entry.number);
    const { issue, thread, state, head } = await readTrackedPull(job, pull);
    entry.merged = true;
    // Commits that were pushed since have not landed, so their PR stays open.
    if (head !== entry.head) continue;
    if (issue && thread) await job.dispatchTo(issue.key, { type: "landed", thread: thread.id });
    if (state !== "open") continue;
    await postOnce(repository, entry, {
      topic: `landed ${landing.id}`,
      text: words.landedIn(integration),
      since: landing.startedAt,
    });
    await closePull(repository, entry.number);
  }
}

export async function dropIntegration(job: RepositoryJob, landing: Landing): Promise<void> {
  if (!landing.asOne) return;
  const { integration } = landing;
  if (integration && !integration.merged) await closePull(await job.repository(), integration.number);
  await deleteCombinedBranch(job, getIntegrationBranch(landing), integration);
}
