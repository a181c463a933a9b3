import { nameOf } from "../engine/redis/client.ts";
import { type Card, type Line, type Shelf, SHELVES } from "../threads/views/summaries.ts";
import type { IssueKey } from "../threads/model/documents.ts";
import { keyOfRef } from "../threads/issue/waits.ts";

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

function sourceOf(card: Card) {
  const refOf = ({ from }: Line) => (from ? { repo: from.repo ?? card.repo, thread: from.thread } : []);
  return card.threads.flatMap(refOf).find((ref) => nameOf(keyOfRef(ref)) !== nameOf(card));
}

const membersOf = ({ card, children }: Family): Card[] => [card, ...children.flatMap(membersOf)];

/**
 * Puts each card under its source, which is fetched if it is not among them. A family stands once, on the most urgent
 * shelf of its members. `moved` counts a shelf's cards that therefore stand on another.
 * @param read gives nothing for an issue that is gone, or that the visitor may not see.
 */
export async function inFamilies(shelves: Shelved[], read: (key: IssueKey) => Promise<Card | undefined>) {
  const shown = shelves.map(({ shelf }) => shelf);
  const fetched = new Map(shelves.flatMap(({ cards }) => cards.map((card) => [nameOf(card), card])));
  const placed = new Map<string, Family>();
  const heads: Family[] = [];

  /** Nothing that needs more attention is listed under a heading that says otherwise. */
  const mayStandAbove = (source: Card, { shelf }: Card) =>
    shown.includes(source.shelf) || SHELVES.indexOf(source.shelf) > SHELVES.indexOf(shelf);

  async function place(card: Card, below: Card[] = []): Promise<Family> {
    const known = placed.get(nameOf(card));
    if (known) return known;
    const source = sourceOf(card);
    const key = source && keyOfRef(source);
    // Two issues may each have a thread that the other delegated.
    const isNew = key && !below.some((one) => nameOf(one) === nameOf(key));
    const above = isNew && (fetched.get(nameOf(key)) ?? (await read(key)));
    const parent =
      above && mayStandAbove(above, below[0] ?? card) && above.threads.some(({ id }) => id === source.thread)
        ? await place(above, [...below, card])
        : undefined;
    const family: Family = { card, under: parent && source?.thread, children: [] };
    (parent?.children ?? heads).push(family);
    placed.set(nameOf(card), family);
    return family;
  }
  for (const { cards } of shelves) for (const card of cards) await place(card);

  const shelfOf = (head: Family) =>
    shown.find((shelf) => membersOf(head).some((card) => card.shelf === shelf));
  return shelves.map((one) => {
    const families = heads.filter((head) => shelfOf(head) === one.shelf);
    const here = families.flatMap(membersOf);
    return { ...one, families, moved: one.cards.filter((card) => !here.includes(card)).length };
  });
}
