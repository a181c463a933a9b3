import { parseBlocks } from "../../text/markdown/blocks.ts";

const MAX_DEPENDENCIES = 20;
const MAX_LINE_LENGTH = 2000;

/** An issue or a pull request. */
interface Dependency {
  /** `owner/name`, where the text gives it. */
  repository?: string;
  number: number;
}

const NAME = String.raw`[\w.-]{1,100}/[\w.-]{1,100}`;
const ADDRESS = String.raw`<?https?://[^/\s]+/(${NAME})/(?:issues|pull)/(\d{1,9})\b(?:[/#?][\w/#?=-]*)?>?`;
const REFERENCE = String.raw`(?:${ADDRESS}|(?<![\w/&])(?:(${NAME})#|#|GH-)(\d{1,9})\b)`;
/** References with only commas, "and" or a remark in brackets between them. */
const LIST = new RegExp(
  String.raw`^(?:(?:[\s,;:&+/]|(?:and|both|also|the|issues?|PRs?|pull requests?)\b)*${REFERENCE}(?: ?\([^()]*\))?)+`,
  "i",
);

const VERB = "depend(?:s|ent)?[ -](?:up)?on|blocked[ -](?:by|on)";
const WORDS = `${VERB}|dependenc(?:y|ies)|blockers?|prerequisites?|requires|needs|wait(?:s|ing) (?:on|for)`;
/** The words must start a sentence or refer to this issue, so "no longer depends on" and "#3 depends on" do not count. */
const STATEMENT = new RegExp(
  String.raw`(?:^\W*|[.!;] +|\b(?:this(?: (?:issue|task|PR|one|work|change|feature))?|it)(?: is|['’]s)?(?: also| still| currently)? )(?:also )?(?:${WORDS})\b`,
  "gi",
);
/** A line that only introduces the list below it, like the label of a field in an issue form. */
const LABEL = new RegExp(
  String.raw`^\W*(?:this (?:\w+ )?)?(?:${WORDS})(?: (?:the|these|following|other|issues?|PRs?|\([^()]*\)))*\W*$`,
  "i",
);
const ITEM = /^\s*(?:[-*+]|\d{1,9}[.)])\s+(?:\[[ x]\]\s+)?/i;
const HEADING = /^\s*#{1,6}\s/;
const ONLY_NUMBERS = /^\d{1,9}(?:[ ,]+\d{1,9})*$/;

/** The lines of prose and the headings, without code, struck text, emphasis and the text of links. */
function getProseLines(markdown: string) {
  return parseBlocks(markdown, { html: true })
    .flatMap(({ kind, lines }) => (kind === "paragraph" || kind === "other" ? lines : ["code"]))
    .map((line) => line.slice(0, MAX_LINE_LENGTH))
    .filter((line) => !/^[\s=-]*$/.test(line))
    .map((line) => ({
      isItem: ITEM.test(line),
      isHeading: HEADING.test(line),
      text: (/^[\s*+\d.)-]*>/.test(line) ? "quotation" : line)
        .replace(ITEM, "")
        .replace(HEADING, "")
        .replaceAll(/`[^`]*`/g, "code")
        .replaceAll(/~~[^~]*~~|\*+|(?<![a-z\d])_+|_+(?![\w/#-])/gi, "")
        .replaceAll(/\[[^[\]]*\]\((\S*\/(?:issues|pull)\/\d[^\s)]*)\)/g, "$1")
        .replaceAll(/\s+/g, " ")
        .trim(),
    }));
}

function parseLeadingList(text: string): Dependency[] {
  const list = LIST.exec(text)?.[0].replaceAll(/\([^()]*\)/g, " ") ?? "";
  return [...list.matchAll(new RegExp(REFERENCE, "gi"))].map(([, linked, byLink, named, number]) => ({
    repository: linked ?? named,
    number: Number(byLink ?? number),
  }));
}

/** In a list item or a form's answer, other words may come before the references. */
function parseLineBelowLabel(text: string, isItem: boolean, isAnswer: boolean): Dependency[] {
  if (isAnswer && ONLY_NUMBERS.test(text))
    return text.split(/\D+/).map((number) => ({ number: Number(number) }));
  if (/^(?:no|none|nothing|n\/a)\b/i.test(text)) return [];
  return parseLeadingList(
    isItem || isAnswer ? text.slice(Math.max(0, text.search(new RegExp(REFERENCE, "i")))) : text,
  );
}

/** What an issue's text says that it depends on: in a sentence, or below a heading or a line that ends in a colon. */
export function parseDependencies(markdown: string): Dependency[] {
  if (!new RegExp(WORDS, "i").test(markdown)) return [];
  const found: Dependency[] = [];
  let below: "field" | "label" | undefined;
  for (const { text, isItem, isHeading } of getProseLines(markdown)) {
    if (LABEL.test(text)) {
      below = isHeading && new RegExp(VERB, "i").test(text) ? "field" : "label";
      continue;
    }
    const listed = below && !isHeading ? parseLineBelowLabel(text, isItem, below === "field") : [];
    below = below && (isItem || listed.length > 0) ? "label" : undefined;
    const stated = [...text.matchAll(STATEMENT)].flatMap(({ 0: words, index }) =>
      parseLeadingList(text.slice(index + words.length)),
    );
    found.push(...listed, ...stated);
  }
  const distinct = new Map(found.map((one) => [`${one.repository?.toLowerCase()}#${one.number}`, one]));
  return [...distinct.values()].slice(0, MAX_DEPENDENCIES);
}

export const isInRepository = (
  { owner, repo }: { owner: string; repo: string },
  { repository }: Dependency,
) => repository === undefined || repository.toLowerCase() === `${owner}/${repo}`.toLowerCase();
