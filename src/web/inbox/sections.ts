// Which issues a request for the inbox gets. This reads only the index.

import { z } from "zod";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { INBOX_ORDER } from "../../threads/views/inbox/listing.ts";
import { SECTION_NAMES, type Section, SECTIONS } from "../../threads/views/summaries.ts";
import type { RequestContext } from "../context.ts";
import { hashValue } from "../fingerprint.ts";
import { flatten, groupIntoTrees, type IssueTree, type SectionPage } from "./issue-trees.ts";

const PAGE_SIZE = 50;
export const MAX_RESULTS = 50;
/** The open issues in a page's first response, so that its time does not grow with them. The script gets the rest. */
const FIRST_ISSUES = 18;
const MAX_ISSUES: Record<Section, number> = {
  "needs-you": 1000,
  "in-review": 1000,
  working: 50,
  paused: 10,
  settled: 5,
};

export const querySchema = z.object({
  q: z
    .string()
    .trim()
    .transform((text) => text.slice(0, 200))
    .catch(""),
  /** The only section to show. */
  section: z.enum(SECTIONS).optional().catch(undefined),
  page: z.coerce.number().int().min(1).max(10_000).catch(1),
  /** For a browser that runs no script. */
  all: z.string().optional(),
});
export type Query = z.output<typeof querySchema>;

export interface IssueList {
  id: Section | "results";
  name: string;
  total: number;
  trees: IssueTree[];
  /** How many of its issues are shown in another list, with related work. */
  moved: number;
  /** Where the rest is. If `isIncomplete`, the script fetches it with no click. */
  more?: { href: string; count: number; isIncomplete: boolean };
}

async function readPages(c: RequestContext, ids: number[], { section: only, page, all }: Query) {
  const { dashboard } = c.env.engine;
  if (only) return [await dashboard.listed(ids, only, { skip: (page - 1) * PAGE_SIZE, count: PAGE_SIZE })];
  let room = all === undefined && !c.req.header("coppice-refresh") ? FIRST_ISSUES : Infinity;
  const pages: SectionPage[] = [];
  for (const section of INBOX_ORDER) {
    const count = section === "settled" ? MAX_ISSUES.settled : Math.min(room, MAX_ISSUES[section]);
    const one = await dashboard.listed(ids, section, { count });
    room -= one.summaries.length;
    pages.push(one);
  }
  return pages;
}

function findMore({ section, total, summaries }: SectionPage, query: Query): IssueList["more"] {
  const reached = (query.section ? (query.page - 1) * PAGE_SIZE : 0) + summaries.length;
  if (reached >= total) return undefined;
  const isIncomplete = !query.section && reached < MAX_ISSUES[section];
  const href = isIncomplete
    ? `/?all#${section}`
    : `/?section=${section}&page=${Math.floor(reached / PAGE_SIZE) + 1}`;
  return { href, count: total - reached, isIncomplete };
}

export async function readLists(
  c: RequestContext,
  repositories: KnownRepository[],
  query: Query,
): Promise<IssueList[]> {
  const { dashboard } = c.env.engine;
  if (query.q) {
    const found = await dashboard.search(repositories, query.q, MAX_RESULTS);
    const trees = found.map((issue) => ({ issue, children: [] }));
    return [{ id: "results", name: "Results", total: found.length, trees, moved: 0 }];
  }
  const ids = repositories.map(({ id }) => id);
  const pages = await groupIntoTrees(await readPages(c, ids, query), async (key) =>
    ids.includes(key.repo) ? dashboard.summary(key) : undefined,
  );
  return pages.map((page) => {
    const { section: id, total, trees, moved } = page;
    return { id, name: SECTION_NAMES[id], total, trees, moved, more: findMore(page, query) };
  });
}

/** Changes with all that a list's rows show, and once a minute for their times. So a refresh can skip the list. */
export async function readVersion(c: RequestContext, { trees, ...list }: IssueList): Promise<string> {
  const { store, repositories } = c.env.engine;
  const issues = trees.flatMap(flatten);
  // The progress of CI, of batches and of landings changes no summary.
  const inReview = issues.filter(({ threads }) => threads.some(({ state }) => state === "in-review"));
  const revisions = await Promise.all([
    ...inReview.map((issue) => store.readRevision(issue)),
    ...[...new Set(inReview.map(({ repo }) => repo))].map((repo) =>
      repositories.readRevision({ repo, number: REPOSITORY }),
    ),
  ]);
  const changes = issues.map(({ repo, number, at }) => [repo, number, at]);
  return hashValue([list, changes, revisions, Math.floor(Date.now() / 60_000)]);
}
