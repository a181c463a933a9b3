import { z } from "zod";
import type { Repository } from "../repository.ts";
import { toTimestamp } from "./comments.ts";

const LAST_EDIT = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { KIND(number: $number) { lastEditedAt } }
}`;
const editSchema = z.object({
  repository: z.record(z.string(), z.object({ lastEditedAt: z.string().nullable() })),
});
const eventSchema = z.object({
  id: z.coerce.string(),
  event: z.string(),
  created_at: z.string(),
  actor: z.object({ login: z.string(), type: z.string() }).nullable(),
  label: z.object({ name: z.string() }).optional(),
  issue: z.object({ number: z.number() }).nullish(),
});

export type ChangedIssue = Awaited<ReturnType<typeof fetchChangedIssues>>[number];

/** The issues and PRs updated since then. In a quiet repository, reconciling needs only this request. */
export function fetchChangedIssues({ octokit, repoParams }: Repository, since: number) {
  // Sorted by creation: an order by update could shift between pages.
  const query = { ...repoParams, sort: "created", direction: "asc", state: "all", per_page: 100 } as const;
  return octokit.paginate(octokit.rest.issues.listForRepo, { ...query, since: toTimestamp(since) });
}

/** Labels, closings, reopenings and renamings, oldest first. */
export async function fetchEventsSince({ octokit, repoParams }: Repository, since: number) {
  const all = await octokit.paginate(
    octokit.rest.issues.listEventsForRepo,
    { ...repoParams, per_page: 100 },
    ({ data }, done) => {
      const events = z.array(eventSchema).parse(data);
      const recent = events.filter(({ created_at }) => Date.parse(created_at) >= since);
      if (recent.length < events.length) done();
      return recent;
    },
  );
  return all.toReversed();
}

const parseIssueNumber = (url: string) => Number(url.split("/").at(-1));

export async function fetchCommentsSince({ octokit, repoParams }: Repository, since: number) {
  const recent = { ...repoParams, since: toTimestamp(since), per_page: 100 };
  const [plain, inline] = await Promise.all([
    octokit.paginate(octokit.rest.issues.listCommentsForRepo, recent),
    octokit.paginate(octokit.rest.pulls.listReviewCommentsForRepo, recent),
  ]);
  return {
    plain: plain.map((comment) => ({ number: parseIssueNumber(comment.issue_url), comment })),
    inline: inline.map((comment) => ({ number: parseIssueNumber(comment.pull_request_url), comment })),
  };
}

/** Whether its description may have changed since then. GitHub's times have whole seconds. */
export async function wasEditedSince(
  { octokit, repoParams }: Repository,
  { number, isPull }: { number: number; isPull: boolean },
  time: number,
) {
  const query = LAST_EDIT.replace("KIND", isPull ? "pullRequest" : "issue");
  const reply = await octokit.graphql(query, { ...repoParams, number });
  const [item] = Object.values(editSchema.parse(reply).repository);
  return Date.parse(item?.lastEditedAt ?? "") >= time;
}
