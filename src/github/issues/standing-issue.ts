// An issue that Coppice opens once, and keeps commenting on.

import { hasStatus, ignoreStatus } from "../errors.ts";
import type { Repository } from "../repository.ts";
import { isOwnPost, postOnce, withMarker } from "./comments.ts";
import { closeIssue, fetchIssue } from "./issues.ts";

/** Coppice's pull requests are listed too, so the search is capped. */
const MAX_PAGES = 5;
const PAGE_SIZE = 100;

export const DIGEST_TOPIC = "digest-issue";

export const hasDigestMarker = (body: string | null | undefined) =>
  body?.startsWith(`<!-- coppice:${DIGEST_TOPIC} `) === true;

interface StandingIssue {
  topic: string;
  title: string;
  text: string;
  /** Its number, when it was last used. */
  known: number | undefined;
}

/** A locked issue that is closed too has been given up. */
const isUsable = ({ open, locked }: { open: boolean; locked: boolean }) => open || !locked;

async function search(repository: Repository, topic: string) {
  const { octokit, repoParams, app } = repository;
  const query = { ...repoParams, creator: app.login, sort: "updated", per_page: PAGE_SIZE } as const;
  for (const state of ["open", "closed"] as const) {
    for (let page = 1; page <= MAX_PAGES; page++) {
      const { data } = await octokit.rest.issues.listForRepo({ ...query, state, page });
      const found = data
        .filter(isOwnPost(repository, topic))
        .map(({ number, locked }) => ({ number, locked, open: state === "open" }))
        .find(isUsable);
      if (found) return found;
      if (data.length < PAGE_SIZE) break;
    }
  }
  return undefined;
}

async function find(repository: Repository, topic: string, known: number | undefined) {
  if (known === undefined) return search(repository, topic);
  const issue = await fetchIssue(repository, known);
  return issue && isUsable(issue) ? { ...issue, number: known } : search(repository, topic);
}

/** Posts a comment once, and returns the issue's number. A closed issue stays closed, and one that is locked or gone is replaced. */
export async function postOnStandingIssue(
  repository: Repository,
  { title, text, known, ...issue }: StandingIssue,
  comment: Parameters<typeof postOnce>[2],
): Promise<number> {
  const { octokit, repoParams, id } = repository;
  // With the repository's id, an issue that was transferred here is not taken for this repository's own.
  const topic = `${issue.topic} ${id}`;
  const found = await find(repository, topic, known);
  if (found) {
    const { number, locked } = found;
    try {
      await postOnce(repository, { number }, comment);
      return number;
    } catch (error) {
      if (!locked || !hasStatus([403], error)) throw error;
      await ignoreStatus([403], closeIssue(repository, number));
    }
  }
  const { data } = await octokit.rest.issues.create({ ...repoParams, title, body: withMarker(topic, text) });
  await postOnce(repository, data, comment);
  return data.number;
}
