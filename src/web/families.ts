import type { Card, Line, Shelf } from "../threads/cards.ts";
import type { IssueKey } from "../threads/documents.ts";
import { keyOfRef } from "../threads/waits.ts";

/** An issue, with the issues that its threads have delegated to. */
export interface Family {
  card: Card;
  /** The thread of the issue above that started it. */
  under?: string;
  children: Family[];
}

export interface Shelved {
  shelf: Shelf;
  total: number;
  cards: Card[];
}

const nameOf = ({ repo, number }: IssueKey) => `${repo}/${number}`;

function sourceOf(card: Card) {
  const refOf = ({ from }: Line) => (from ? { repo: from.repo ?? card.repo, thread: from.thread } : []);
  return card.threads.flatMap(refOf).find((ref) => nameOf(keyOfRef(ref)) !== nameOf(card));
}

/**
 * Puts each card under its source, which is fetched if it is not among them. A family stands once, where the first of
 * its cards would. `moved` counts a shelf's cards that therefore stand on another.
 * @param read gives nothing for an issue that is gone, or that the visitor may not see.
 */
export async function inFamilies(shelves: Shelved[], read: (key: IssueKey) => Promise<Card | undefined>) {
  const fetched = new Map(shelves.flatMap(({ cards }) => cards.map((card) => [nameOf(card), card])));
  const placed = new Map<string, { family: Family; shelf: Shelf }>();
  const heads: { family: Family; shelf: Shelf }[] = [];

  async function place(card: Card, shelf: Shelf, below: string[] = []) {
    const known = placed.get(nameOf(card));
    if (known) return known;
    const source = sourceOf(card);
    const key = source && keyOfRef(source);
    // Two issues may each have a thread that the other delegated.
    const above = key && !below.includes(nameOf(key)) && (fetched.get(nameOf(key)) ?? (await read(key)));
    const parent =
      above && above.threads.some(({ id }) => id === source.thread)
        ? await place(above, shelf, [...below, nameOf(card)])
        : undefined;
    const own: { family: Family; shelf: Shelf } = {
      family: { card, under: parent && source?.thread, children: [] },
      shelf: parent?.shelf ?? shelf,
    };
    if (parent) parent.family.children.push(own.family);
    else heads.push(own);
    placed.set(nameOf(card), own);
    return own;
  }
  for (const { shelf, cards } of shelves) for (const card of cards) await place(card, shelf);

  return shelves.map((one) => ({
    ...one,
    families: heads.filter(({ shelf }) => shelf === one.shelf).map(({ family }) => family),
    moved: one.cards.filter((card) => placed.get(nameOf(card))?.shelf !== one.shelf).length,
  }));
}
