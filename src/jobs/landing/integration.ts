import { ensureCheck } from "../../github/checks.ts";
import { postOnce } from "../../github/issues/comments.ts";
import { closePull, fetchPull, listPullsFrom, openPull } from "../../github/pulls/pulls.ts";
import { combine } from "../../merge/combine.ts";
import { asConventional } from "../../text/commit-subjects.ts";
import { getEntry, listRoundEntries } from "../../threads/repository/landings.ts";
import type { Integration, Queue, Round } from "../../threads/repository/queue/documents.ts";
import { leave } from "../../threads/repository/queue/judge-pull.ts";
import { toChange } from "../../threads/repository/queue/plan-round.ts";
import * as words from "../../threads/wording/repository/landing.ts";
import { CHECK_NAME } from "../../threads/wording/verdict.ts";
import { fetchBatch } from "../batches/combining.ts";
import { deleteCombinedBranch } from "../batches/kept-branches.ts";
import { readTrackedPull } from "../batches/tracked-pulls.ts";
import { triagePull } from "../deliver/triage.ts";
import type { RepositoryJob } from "../job.ts";
import { pushCombined } from "../repo/push.ts";
import type { QueueBase } from "./base.ts";
import { toMembers } from "./verify.ts";

/** Opens the one PR that contains all PRs of the round. */
export async function openIntegration(base: QueueBase, queue: Queue, round: Round, integration: Integration) {
  const { job, repo, settings } = base;
  const { repository } = repo;
  const { branch, members } = integration;
  const entries = listRoundEntries(queue);
  const combined = await combine(await fetchBatch(job, repo, round.firstTip, toMembers(entries)));
  if (combined.kind === "conflict" || combined.tree !== round.pass?.tree)
    return base.change({ kind: "round-outdated", changes: [] });
  const head = (await repo.fetchTip(branch)) ?? combined.commit;
  const onto = { branch: base.branch, commit: round.firstTip };
  const refusal = await pushCombined(repo, branch, { commit: head, base: onto, pulls: members });
  if (refusal)
    return base.change({
      kind: "entries",
      changes: entries.map((one) => toChange(one, { state: leave(refusal) })),
    });

  // Where Coppice's checks are required, this PR needs them too.
  const output = { title: words.PASSED_AS_ONE, summary: words.provedForLanding(base.branch, round) };
  const check = { name: CHECK_NAME, commit: head, id: `landing/${round.id}`, output };
  await ensureCheck(repository, { ...check, conclusion: "success" });
  const title = words.integrationTitle(members);
  const settled = entries.flatMap((entry) => entry.settled ?? []);
  const { config, conventions } = settings;
  const pull = {
    title: conventions.conventional ? asConventional(title, conventions) : title,
    body: words.integrationBody(members, combined.tree, settled),
  };
  const [known] = await listPullsFrom(repository, branch);
  const { number } =
    known ?? (await openPull(repository, { ...pull, head: branch, base: base.branch, draft: false }));
  const asker = queue.requests.find(({ pulls }) => members.some((member) => pulls.includes(member.number)));
  const text = asker && (await triagePull(job, number, config, asker.by));
  if (text) await postOnce(repository, { number }, { topic: "reviewers", text, since: 0 });
  return base.change({ kind: "integration-opened", pull: { number, head } });
}

/** After a squash or a rebase GitHub does not know that the PRs in it have landed. */
async function settleMembers(job: RepositoryJob, queue: Queue, { members }: Integration, number: number) {
  const repository = await job.repository({ priority: "normal" });
  // Children first, so that none is restacked because its parent has landed.
  for (const member of members.toReversed()) {
    const { issue, thread, state, head } = await readTrackedPull(
      job,
      await fetchPull(repository, member.number),
    );
    // Commits that were pushed since have not landed, so their PR stays open.
    if (head !== member.head) continue;
    if (issue && thread)
      await job.dispatchTo(issue.key, { type: "landed", thread: thread.id, integration: number });
    if (state !== "open") continue;
    const text = words.landedIn(number, getEntry(queue, member.number)?.settled ?? []);
    // The status in the description of a thread's PR says so.
    if (!thread) await postOnce(repository, member, { topic: `landed in ${number}`, text, since: 0 });
    await closePull(repository, member.number);
  }
}

/** Closes the integration PR unless it has merged, and deletes its branch. */
export async function closeIntegration(job: RepositoryJob, queue: Queue, integration: Integration) {
  const repository = await job.repository();
  const { branch, pull } = integration;
  // A try that opened it may have ended before it said so.
  const { number } = pull ?? (await listPullsFrom(repository, branch))[0] ?? {};
  if (number !== undefined) {
    const isMerged = pull?.state.is === "merged" || (await fetchPull(repository, number)).state === "merged";
    await (isMerged ? settleMembers(job, queue, integration, number) : closePull(repository, number));
  }
  await deleteCombinedBranch(job, branch, pull);
}
