// What a search matches, and which result comes first.

import { SPELLINGS } from "../../../text/slug.ts";
import type { IssueSummary } from "../summaries.ts";
import { compareSections } from "./listing.ts";

/** Scripts that put no space between words. Each of their characters counts as a word. */
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;
/** People leave these out when they type. In other scripts, a mark makes a different letter. */
const ACCENTS = /(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{sc=Hebrew}\p{sc=Arabic}])\p{Mn}+/gu;
const PLAIN_LETTERS: Record<string, string> = { ...SPELLINGS, ς: "σ" };
const ISSUE_ADDRESS = /^https?:\/\/[^/]+\/([^/]+\/[^/]+)\/(?:issues|pull)\/(\d+).*/;
const REFERENCE = /^(.*)#(\d+)(-[a-z])?\W*$/i;
const MAX_WORDS = 10;

/** What a word of the query is worth, by where it is found. */
const POINTS = { number: 7, titleWord: 5, repository: 4, titleStart: 3, repositoryWord: 2, other: 1 };

/** Lower-case words with no accents, each preceded by a space, so that includes() matches word prefixes. */
function toTerms(text: string): string {
  const words = text
    .normalize("NFKD")
    .toLowerCase()
    .replaceAll(ACCENTS, "")
    .replaceAll(/\P{ASCII}/gu, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .normalize("NFC")
    .replaceAll(UNSPACED, " $& ")
    .match(/[\p{L}\p{M}\p{N}]+/gu);
  return words ? ` ${words.join(" ")}` : "";
}

/** With a space after them, terms match only whole words. */
const whole = (terms: string) => `${terms.trimEnd()} `;

const listNumbers = ({ number, threads }: IssueSummary) => [
  number,
  ...threads.flatMap(({ pull }) => pull ?? []),
];
const getTitles = ({ title, threads }: IssueSummary) => [title, ...threads.flatMap(({ name }) => name ?? [])];

/** The words by which an issue is found. No title can give a word that begins with `#`. */
export function getSearchText(summary: IssueSummary): string {
  const numbers = listNumbers(summary).map((number) => ` #${number} ${number}`);
  const ofThreads = summary.threads.flatMap(({ id, state, harness }) => [id, state, harness]);
  return whole(numbers.join("") + toTerms([...getTitles(summary), ...ofThreads].join(" ")));
}

export interface Repository {
  id: number;
  name: string;
}

/** Gives the terms that a result must all have, and the repositories to look in. A full name selects its repository. */
export function parseSearch(query: string, all: Repository[]) {
  const [words, named]: [string[], Repository[]] = [[], []];
  for (const typed of query.split(/\s+/, MAX_WORDS)) {
    const [, text = typed, number, letter] = REFERENCE.exec(typed.replace(ISSUE_ADDRESS, "$1#$2")) ?? [];
    const repository = all.find(({ name }) => name.toLowerCase() === text.toLowerCase());
    if (repository) named.push(repository);
    else words.push(toTerms(text));
    if (number) words.push(whole(letter ? toTerms(number + letter) : ` #${number}`));
  }
  const terms = words.filter(Boolean);
  return { terms, repositories: named.length > 0 ? [...new Set(named)] : terms.length > 0 ? all : [] };
}

function scoreName(name: string, terms: string): number {
  if (toTerms(name.slice(name.indexOf("/") + 1)) === terms) return POINTS.repository;
  const words = whole(toTerms(name));
  return words.includes(whole(terms)) ? POINTS.repositoryWord : words.includes(terms) ? POINTS.other : 0;
}

/**
 * The sets of terms to look up in one repository, from the strictest to the loosest. Each lookup is cut short, so the
 * many issues that match only by their repository's name must not share one with the few that match by themselves.
 */
export function planLookups(terms: string[], { name }: Repository) {
  const own = terms.filter((one) => scoreName(name, one) === 0);
  const lookups = [terms.map(whole), terms, own.map(whole), own];
  return { lookups, points: terms.reduce((sum, one) => sum + scoreName(name, one), 0) };
}

function score(summary: IssueSummary, repository: string, terms: string[]): number {
  const ids = [...listNumbers(summary), ...summary.threads.map(({ id }) => id)].map((id) => toTerms(`${id}`));
  const title = whole(toTerms(getTitles(summary).join(" ")));
  const points = terms.map((one) => {
    if (ids.includes(one)) return POINTS.number;
    if (title.includes(whole(one))) return POINTS.titleWord;
    return Math.max(title.includes(one) ? POINTS.titleStart : POINTS.other, scoreName(repository, one));
  });
  return points.reduce((sum, one) => sum + one, 0);
}

/** The best match first. Among equals the most urgent, and then the last changed. */
export function rankResults(
  found: IssueSummary[],
  terms: string[],
  repositories: Repository[],
): IssueSummary[] {
  const names = new Map(repositories.map(({ id, name }) => [id, name]));
  return found
    .map((summary) => ({ summary, points: score(summary, names.get(summary.repo) ?? "", terms), ...summary }))
    .toSorted(
      (one, other) =>
        other.points - one.points ||
        compareSections(one.listing.section, other.listing.section) ||
        other.at - one.at,
    )
    .map(({ summary }) => summary);
}
