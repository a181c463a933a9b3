import { z } from "zod";
import type { Repository } from "../repository.ts";
import { toTimestamp } from "./comments.ts";

const LAST_EDIT = `query ($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { KIND(number: $number) { lastEditedAt editor { login } } }
}`;
const editSchema = z.object({
  repository: z.record(
    z.string(),
    z.object({ lastEditedAt: z.string().nullable(), editor: z.object({ login: z.string() }).nullable() }),
  ),
});
const eventSchema = z.object({
  id: z.coerce.string(),
  event: z.string(),
  created_at: z.string(),
  actor: z.object({ login: z.string(), type: z.string() }).nullable(),
  label: z.object({ name: z.string() }).optional(),
  issue: z.object({ number: z.number() }).nullish(),
});

/** A request can be conditional only while its address stays the same. */
const SINCE_STEP_MS = 30 * 60_000;
const roundDown = (since: number) => toTimestamp(since - (since % SINCE_STEP_MS));

export type ChangedIssue = Awaited<ReturnType<typeof fetchChangedIssues>>[number];

/** The issues and PRs updated since then. In a quiet repository, reconciling needs only this request. */
export async function fetchChangedIssues({ octokit, repoParams }: Repository, since: number) {
  // Sorted by creation: an order by update could shift between pages.
  const query = { ...repoParams, sort: "created", direction: "asc", state: "all", per_page: 100 } as const;
  const all = await octokit.paginate(octokit.rest.issues.listForRepo, { ...query, since: roundDown(since) });
  return all.filter(({ updated_at }) => Date.parse(updated_at) >= since);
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

/** It may list older ones too. */
export async function fetchCommentsSince({ octokit, repoParams }: Repository, since: number) {
  const recent = { ...repoParams, since: roundDown(since), per_page: 100 };
  const [plain, inline] = await Promise.all([
    octokit.paginate(octokit.rest.issues.listCommentsForRepo, recent),
    octokit.paginate(octokit.rest.pulls.listReviewCommentsForRepo, recent),
  ]);
  return {
    plain: plain.map((comment) => ({ number: parseIssueNumber(comment.issue_url), comment })),
    inline: inline.map((comment) => ({ number: parseIssueNumber(comment.pull_request_url), comment })),
  };
}

/** Whether its description may have changed since then, unless `trusted` made the last edit. Times have whole seconds. */
export async function wasEditedSince(
  { octokit, repoParams }: Repository,
  { number, isPull }: { number: number; isPull: boolean },
  time: number,
  trusted?: string,
) {
  const query = LAST_EDIT.replace("KIND", isPull ? "pullRequest" : "issue");
  const reply = await octokit.graphql(query, { ...repoParams, number });
  const [item] = Object.values(editSchema.parse(reply).repository);
  return Date.parse(item?.lastEditedAt ?? "") >= time && (!trusted || item?.editor?.login !== trusted);
}
