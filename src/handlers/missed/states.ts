// What has changed, whoever did it: states of issues and PRs, results of CI, and branches. The handlers of these read
// GitHub anew, so handling one twice costs only requests.

import { z } from "zod";
import { fetchCiFingerprint } from "../../github/ci/fingerprint.ts";
import type { ChangedIssue } from "../../github/issues/activity.ts";
import { fetchIssue } from "../../github/issues/issues.ts";
import { fetchMergeGroups } from "../../github/pulls/merge-groups.ts";
import type { PullRequest } from "../../github/pulls/pulls.ts";
import { fetchPushesSince } from "../../github/pushes.ts";
import type { Issue, Thread } from "../../threads/model/documents.ts";
import { activeRun, getThreadByPull } from "../../threads/model/state.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { listOpenGroups } from "../../threads/repository/merge-groups.ts";
import { listAwaitedCommits } from "../../threads/repository/queue/wakes.ts";
import { pickIssuesForCi } from "../../threads/repository/polling.ts";
import { SECTIONS } from "../../threads/views/summaries.ts";
import { type Activity, type Look, type MissedWebhook, toWebhookSubject } from "./activity.ts";

/** For this long after an issue's last change, its CI is likely to run. */
const RECENT_MS = 3600_000;
const SEEN_SECONDS = 7 * 24 * 3600;
/** GitHub's name for a user whom it cannot name. */
const UNKNOWN_SENDER = { login: "ghost", type: "Bot" };

export type Store = (webhook: MissedWebhook) => Promise<void>;

/** Stores the webhook if the `state` of `subject` is not the one that the last look saw. */
async function storeIfChanged(
  { engine, repository, now }: Look,
  store: Store,
  change: { subject: string; state: unknown; name: string; payload: object; always?: boolean },
) {
  const { subject, name, payload, always } = change;
  const [key, state] = [`state:${repository.id}:${subject}`, JSON.stringify(change.state)];
  if (!always && (await engine.cache.get(key, z.string())) === state) return;
  await store({ id: `${key}:${now}`, name, at: now, payload });
  await engine.cache.set(key, state, SEEN_SECONDS);
}

const listLabels = ({ labels }: ChangedIssue) =>
  labels.map((label) => (typeof label === "string" ? label : (label.name ?? "")).toLowerCase());

function issueDiffers({ observed, threads, review }: Issue, item: ChangedIssue): boolean {
  const isUnlabelled = observed.labels.some((label) => !listLabels(item).includes(label));
  return (
    (threads.length > 0 || review !== undefined) &&
    (observed.open !== (item.state === "open") || isUnlabelled)
  );
}

function pullDiffers(known: Thread["pull"], item: ChangedIssue, open?: PullRequest): boolean {
  if (!known || known.state === "merged") return false;
  if (known.state !== (item.pull_request?.merged_at ? "merged" : item.state)) return true;
  return open !== undefined && (open.head !== known.head || open.base !== (known.base ?? open.base));
}

/** A document that disagrees with GitHub is told at each look, since its handler may have read a copy that lagged. */
export async function storeStateChanges(look: Look, { items, openPulls }: Activity, store: Store) {
  const { engine, repository } = look;
  for (const item of items.values()) {
    const { number } = item;
    const key = await engine.findKey(repository.id, number);
    const issue = await engine.store.read(key);
    const open = openPulls.get(number);
    const thread = key.number === number ? undefined : getThreadByPull(issue, number);
    const differs = thread ? pullDiffers(thread.pull, item, open) : issue && issueDiffers(issue, item);
    // Nothing depends on an open issue but its own threads.
    if (!differs && item.state === "open" && !open) continue;

    const { name, subject } = toWebhookSubject(item, open?.head);
    const action = item.state === "closed" ? "closed" : open ? "synchronize" : "unlabeled";
    // The config check treats a push by a thread's own author, the App, as guarded.
    const sender = (thread && thread.pushed !== open?.head ? undefined : item.user) ?? UNKNOWN_SENDER;
    const state = [item.closed_at, open?.head, open?.base, open?.draft, open && listLabels(item)];
    const payload = { action, sender, ...subject };
    await storeIfChanged(look, store, { subject: `#${number}`, state, name, payload, always: differs });
  }
}

/** GitHub lists no time for a dismissal. The inbox takes each once. */
export async function storeDismissals({ now }: Look, { items, reviews }: Activity, store: Store) {
  for (const [number, all] of reviews) {
    for (const review of all.filter(({ state }) => state === "DISMISSED")) {
      const payload = {
        action: "dismissed",
        sender: UNKNOWN_SENDER,
        review,
        pull_request: items.get(number),
      };
      await store({ id: "", name: "pull_request_review", at: now, payload });
    }
  }
}

/** The issues with an open thread whose turn it is. */
export async function readWatchedIssues({ engine, repository: { id: repo }, now, pollCount }: Look) {
  const issues: Record<"recent" | "older", number[]> = { recent: [], older: [] };
  for (const section of SECTIONS.filter((one) => one !== "settled")) {
    issues.recent.push(...(await engine.dashboard.changedSince(repo, section, now - RECENT_MS)));
    issues.older.push(...(await engine.dashboard.changedBefore(repo, section, now - RECENT_MS)));
  }
  const picked = pickIssuesForCi(issues, pollCount).map((number) => engine.store.read({ repo, number }));
  return (await Promise.all(picked)).filter((issue) => issue !== undefined);
}

/** No list shows that an issue was deleted or transferred, and its agents would go on spending. */
export async function observeGone({ engine, repository }: Look, { items }: Activity, watched: Issue[]) {
  for (const { key, observed, threads } of watched) {
    if (observed.gone || items.has(key.number) || !threads.some(activeRun)) continue;
    if (!(await fetchIssue(repository, key.number)))
      await engine.addEffect(key, { effect: { type: "observe" } });
  }
}

/** A check's result does not update its PR, so the list of changes misses it. */
export async function storeCiResults(look: Look, watched: Issue[], store: Store) {
  const document = await look.engine.repositories.read({ repo: look.repository.id, number: REPOSITORY });
  const commits = new Set(document && listAwaitedCommits(document));
  for (const { commit } of document?.trials ?? []) if (commit) commits.add(commit);
  for (const { commit, isPending } of listOpenGroups(document)) if (isPending) commits.add(commit);
  for (const { pull, pushed } of watched.flatMap(({ threads }) => threads))
    if (pushed && pull?.state === "open") commits.add(pushed);
  for (const sha of commits) {
    const state = await fetchCiFingerprint(look.repository, sha);
    // The handler reads the results itself, so the state here only has to be a final one.
    const payload = { sha, state: "success", sender: UNKNOWN_SENDER };
    if (state.length > 0) await storeIfChanged(look, store, { subject: sha, state, name: "status", payload });
  }
}

/** A group begins with a push, and mostly with a change of a PR too. A quiet repository costs no request. */
export async function noteMergeGroups(look: Look, installation: number, isActive: boolean) {
  const { engine, repository, now: listedAt } = look;
  const key = { repo: repository.id, number: REPOSITORY };
  const known = (await engine.repositories.read(key))?.mergeGroups ?? [];
  if (!isActive && known.length === 0) return;
  const groups = await fetchMergeGroups(repository);
  if (groups.length + known.length > 0)
    await engine.repositories.dispatch(key, { type: "groups-seen", groups, listedAt, installation });
}

export async function storePushes({ repository, since }: Look, store: Store) {
  for (const { id, ref, at, actor } of await fetchPushesSince(repository, since))
    await store({ id: `push-${id}`, name: "push", at, payload: { ref, sender: actor ?? UNKNOWN_SENDER } });
}
