import { listBlockers, listSubIssues } from "../../github/issues/relations.ts";
import type { IssueKey } from "../../threads/model/documents.ts";
import { bySubIssue, isOpen } from "../../threads/model/indexes.ts";
import { parseDependencies, isInRepository } from "../../threads/plans/dependencies.ts";
import { type WebhookContext, toTask } from "./context.ts";

/** The open sub-issues that can be tasks here, and the names of those that cannot. */
export async function fetchSubIssueTasks(
  { engine, repository: open }: WebhookContext,
  { repo, number }: IssueKey,
) {
  const repository = await open();
  const subIssues = [];
  const leftOut = [];
  for (const one of (await listSubIssues(repository, number)).filter((sub) => sub.open)) {
    const own = one.repo === repo ? await engine.store.read({ repo, number: one.number }) : undefined;
    if (one.repo !== repo || (own && isOpen(own))) {
      leftOut.push(one.name);
      continue;
    }
    const blockers = one.blocked ? await listBlockers(repository, one.number) : [];
    subIssues.push({
      number: one.number,
      ...toTask(one),
      blockers: [
        ...blockers.filter((blocker) => blocker.repo === repo),
        ...parseDependencies(one.body).filter((other) => isInRepository(repository.repoParams, other)),
      ].map((blocker) => blocker.number),
    });
  }
  return { subIssues, leftOut };
}

/** The issue whose plan has this one as a task, unless this one also has its own open thread. */
export async function findActiveParent({ engine }: WebhookContext, key: IssueKey) {
  const parent = await engine.store.find(bySubIssue(key.repo, key.number));
  const own = parent === undefined ? undefined : await engine.store.read(key);
  return own && isOpen(own) ? undefined : parent;
}

const LATE_AFTER_MS = 60_000;

/** No webhook has the sub-issues' text. If the label was found by a search or is handled late, any change since then could be an edit. */
export async function subIssuesChangedSinceLabel(context: WebhookContext, key: IssueKey) {
  const { engine, webhook, repository, at } = context;
  if (!webhook.missed && (await engine.now()) - at < LATE_AFTER_MS) return false;
  const subIssues = await listSubIssues(await repository(), key.number);
  return subIssues.some(({ open, updatedAt }) => open && updatedAt > at);
}
