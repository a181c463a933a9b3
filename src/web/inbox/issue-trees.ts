import { formatKey } from "../../engine/redis/client.ts";
import { toIssueKey } from "../../threads/issue/waits.ts";
import type { IssueKey } from "../../threads/model/documents.ts";
import { compareSections } from "../../threads/views/inbox/listing.ts";
import type { IssueSummary, Section } from "../../threads/views/summaries.ts";

/** An issue, with the issues that its threads have delegated to. */
export interface IssueTree {
  issue: IssueSummary;
  /** The thread of the parent issue that started this one. */
  parentThread?: string;
  children: IssueTree[];
}

export interface SectionPage {
  section: Section;
  total: number;
  summaries: IssueSummary[];
}

/** The thread of another issue that delegated this one. */
const findSource = (issue: IssueSummary) =>
  issue.threads
    .flatMap(({ from }) => (from ? { repo: from.repo ?? issue.repo, thread: from.thread } : []))
    .find((ref) => formatKey(toIssueKey(ref)) !== formatKey(issue));

export const flatten = ({ issue, children }: IssueTree): IssueSummary[] => [
  issue,
  ...children.flatMap(flatten),
];

/**
 * Puts each issue under its parent, which is read if it is not on these pages. A tree is shown once, in the most urgent
 * section of its issues. `moved` counts the issues of a section that are therefore shown in another.
 * @param read returns nothing for an issue that is gone, or that the viewer may not see.
 */
export async function groupIntoTrees(
  pages: SectionPage[],
  read: (key: IssueKey) => Promise<IssueSummary | undefined>,
) {
  const shown = pages.map(({ section }) => section);
  const loaded = new Map(
    pages.flatMap(({ summaries }) => summaries.map((issue) => [formatKey(issue), issue])),
  );
  const placed = new Map<string, IssueTree>();
  const roots: IssueTree[] = [];

  /** An urgent issue must not be listed in a less urgent section. */
  const canBeParent = ({ listing: { section } }: IssueSummary, child: IssueSummary) =>
    shown.includes(section) || compareSections(section, child.listing.section) > 0;

  async function place(issue: IssueSummary, below: IssueSummary[] = []): Promise<IssueTree> {
    const known = placed.get(formatKey(issue));
    if (known) return known;
    const source = findSource(issue);
    const key = source && toIssueKey(source);
    // Two issues may have delegated to each other.
    const isNew = key && !below.some((one) => formatKey(one) === formatKey(key));
    const above = isNew && (loaded.get(formatKey(key)) ?? (await read(key)));
    const parent =
      above && canBeParent(above, below[0] ?? issue) && above.threads.some(({ id }) => id === source.thread)
        ? await place(above, [...below, issue])
        : undefined;
    const tree: IssueTree = { issue, parentThread: parent && source?.thread, children: [] };
    (parent?.children ?? roots).push(tree);
    placed.set(formatKey(issue), tree);
    return tree;
  }
  for (const { summaries } of pages) for (const issue of summaries) await place(issue);

  const getSection = (root: IssueTree) =>
    shown.find((section) => flatten(root).some((issue) => issue.listing.section === section));
  return pages.map((page) => {
    const trees = roots.filter((root) => getSection(root) === page.section);
    const here = trees.flatMap(flatten);
    return { ...page, trees, moved: page.summaries.filter((issue) => !here.includes(issue)).length };
  });
}
