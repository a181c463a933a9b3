import { formatKey } from "../engine/redis/client.ts";
import { type IssueSummary, type ThreadSummary, type Section, SECTIONS } from "../threads/views/summaries.ts";
import type { IssueKey } from "../threads/model/documents.ts";
import { toIssueKey } from "../threads/issue/waits.ts";

/** An issue, with the issues that its threads have delegated to. */
export interface IssueTree {
  card: IssueSummary;
  /** The thread of the issue above that started it. */
  under?: string;
  children: IssueTree[];
}

export interface SectionPage {
  shelf: Section;
  total: number;
  cards: IssueSummary[];
}

function findSource(card: IssueSummary) {
  const refOf = ({ from }: ThreadSummary) =>
    from ? { repo: from.repo ?? card.repo, thread: from.thread } : [];
  return card.threads.flatMap(refOf).find((ref) => formatKey(toIssueKey(ref)) !== formatKey(card));
}

const flattenTree = ({ card, children }: IssueTree): IssueSummary[] => [
  card,
  ...children.flatMap(flattenTree),
];

/**
 * Puts each card under its source, which is fetched if it is not among them. A family stands once, on the most urgent
 * shelf of its members. `moved` counts a shelf's cards that therefore stand on another.
 * @param read gives nothing for an issue that is gone, or that the visitor may not see.
 */
export async function groupIntoTrees(
  shelves: SectionPage[],
  read: (key: IssueKey) => Promise<IssueSummary | undefined>,
) {
  const shown = shelves.map(({ shelf }) => shelf);
  const fetched = new Map(shelves.flatMap(({ cards }) => cards.map((card) => [formatKey(card), card])));
  const placed = new Map<string, IssueTree>();
  const heads: IssueTree[] = [];

  /** Nothing that needs more attention is listed under a heading that says otherwise. */
  const mayStandAbove = (source: IssueSummary, { shelf }: IssueSummary) =>
    shown.includes(source.shelf) || SECTIONS.indexOf(source.shelf) > SECTIONS.indexOf(shelf);

  async function place(card: IssueSummary, below: IssueSummary[] = []): Promise<IssueTree> {
    const known = placed.get(formatKey(card));
    if (known) return known;
    const source = findSource(card);
    const key = source && toIssueKey(source);
    // Two issues may each have a thread that the other delegated.
    const isNew = key && !below.some((one) => formatKey(one) === formatKey(key));
    const above = isNew && (fetched.get(formatKey(key)) ?? (await read(key)));
    const parent =
      above && mayStandAbove(above, below[0] ?? card) && above.threads.some(({ id }) => id === source.thread)
        ? await place(above, [...below, card])
        : undefined;
    const family: IssueTree = { card, under: parent && source?.thread, children: [] };
    (parent?.children ?? heads).push(family);
    placed.set(formatKey(card), family);
    return family;
  }
  for (const { cards } of shelves) for (const card of cards) await place(card);

  const shelfOf = (head: IssueTree) =>
    shown.find((shelf) => flattenTree(head).some((card) => card.shelf === shelf));
  return shelves.map((one) => {
    const families = heads.filter((head) => shelfOf(head) === one.shelf);
    const here = families.flatMap(flattenTree);
    return { ...one, families, moved: one.cards.filter((card) => !here.includes(card)).length };
  });
}
