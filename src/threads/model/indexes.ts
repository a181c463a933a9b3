import type { Issue } from "./documents.ts";

export const byPull = (repo: number, number: number) => `pull/${repo}/${number}`;
export const byCommit = (repo: number, commit: string) => `commit/${repo}/${commit}`;
export const bySubIssue = (repo: number, number: number) => `sub-issue/${repo}/${number}`;

/** The keys under which an issue's document can be found. */
export function getIndexKeys({ key, threads }: Issue): string[] {
  return threads.flatMap(({ pull, pushed, hold, planTask }) => [
    ...(pull ? [byPull(key.repo, pull.number)] : []),
    ...(pushed && hold?.state !== "settled" ? [byCommit(key.repo, pushed)] : []),
    ...(planTask?.issue && hold?.state !== "settled" ? [bySubIssue(key.repo, planTask.issue)] : []),
  ]);
}

export const isOpen = ({ threads }: Issue) => threads.some(({ hold }) => hold?.state !== "settled");

/** Caches what a status comment shows. */
export const statusCacheKey = (repo: number, number: number) => `status:${repo}:${number}`;
/** Stands under that key while it is certain that no status comment has been sent. A restore ends that certainty. */
export const noStatusYet = (restoredAt: number) => `none since ${restoredAt}`;
