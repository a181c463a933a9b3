import { code, escapeInline } from "../../../text/markdown/escape.ts";
import { printableLine } from "../../../text/printable.ts";
import { truncate } from "../../../text/words.ts";
import type { Digest, Need, ReadyPull } from "../../views/digest/contract.ts";
import { paragraphs, withRest } from "../format.ts";
import { describeReady, describeSpending, HEADINGS } from "./lines.ts";

/** GitHub allows 65,536 characters, which must include the comment's marker. */
const MAX_BYTES = 65_000;
/** The longest title, and the longest reason or question. The first that lets the comment fit is used. */
const LENGTHS = [
  { title: 150, text: 1000 },
  { title: 80, text: 300 },
  { title: 40, text: 100 },
] as const;
/** A word that GitHub would take for a reference to an issue, which adds a line to that issue's timeline. */
const REFERENCE = /(?<!\S)(?=\S*(?:#\d|gh-\d|:\/\/|www\.))(\S+?[.,;:!?)]*)(?!\S)/i;

export const DIGEST_TITLE = "Coppice digest";
export const DIGEST_ISSUE = paragraphs(
  "Coppice comments here at the times that `digest` sets in this repository's config: what needs a person, what is ready to land, what has landed, and the cost. **Subscribe** to this issue to get those comments.",
  "No agent works on this issue. Type commands on the issue or pull request that a digest names.",
  "To stop the digest, remove `digest` from the config. Closing this issue does not stop it: the issue stays closed, and still gets the comments.",
);
export const NO_WORK_ON_DIGEST =
  "Nothing was started, because this issue only holds the digest. Comment on the issue or pull request that you mean, or open a new issue for new work.";
export const ISSUES_ARE_OFF =
  "Issues are turned off in this repository. Turn them on in its settings on GitHub.";

interface CommentSettings {
  /** The address to which a number is added. */
  issuesUrl: string;
  timezone: string;
  bareCommands: boolean;
}

/** Plain text that pings no one and refers to nothing. References become code, so that a command can still be copied. */
function literal(text: string, max: number): string {
  return truncate(printableLine(text), max)
    .split(REFERENCE)
    .map((part, index) => {
      if (index % 2 === 0) return escapeInline(part);
      const [, word = part, ending = ""] = /^(.+?)([.,;:!?)]*)$/.exec(part) ?? [];
      return code(word) + ending;
    })
    .filter(Boolean)
    .join(" ");
}

function render(digest: Digest, settings: CommentSettings, max: (typeof LENGTHS)[number], maxRows: number) {
  const { ready, needs, underWay, landed } = digest;
  const { issuesUrl, timezone, bareCommands } = settings;
  const link = (number: number) => `[#${number}](${issuesUrl}/${number})`;
  const name = (number: number, title: string) => `${link(number)} ${literal(title, max.title)}`.trimEnd();
  const rows = <Item>(items: Item[], format: (item: Item, index: number) => string) =>
    withRest(items.slice(0, maxRows).map(format), items.length, (rest) => `- and ${rest} more`).join("\n");
  const heading = (text: string, { length }: unknown[]) => `### ${text} (${length})`;

  function formatNeed({ on, title, why, quote, actions }: Need): string {
    const commands = actions.map(({ command, does }) => `${code(command)} ${does}`);
    return [
      `- **${name(on, title)}**`,
      `  ${literal(why, max.text)}`,
      quote && `  > ${literal(quote, max.text)}\n`,
      commands.length > 0 && `  On ${code(`#${on}`)}, ${commands.join(", or ")}.`,
    ]
      .filter(Boolean)
      .join("\n");
  }
  const formatReady = (one: ReadyPull, index: number) =>
    `${index + 1}. ${name(one.pull, one.title)}: ${literal(describeReady(one), 150)}`;
  const shown = ready.slice(0, maxRows);
  const formatBase = (base: string) =>
    paragraphs(
      `Into ${code(truncate(base, max.title))}:`,
      rows(
        shown.filter((one) => one.base === base),
        formatReady,
      ),
    );
  const land = bareCommands ? "/land" : "/coppice land";

  return paragraphs(
    needs.length > 0 && paragraphs(heading(HEADINGS.needs, needs), rows(needs, formatNeed)),
    ready.length > 0 && heading(HEADINGS.ready, ready),
    ...[...new Set(shown.map(({ base }) => base))].map(formatBase),
    ready.length > maxRows && `And ${ready.length - maxRows} more.`,
    ready.some(({ status }) => status !== "queued") &&
      `On a pull request, \`${land}\` lands it${ready.some(({ status }) => status === "batch") ? `, and \`${land} all\` lands all that pass with it` : ""}. A landing still waits for required reviews.`,
    landed.length > 0 &&
      paragraphs(
        heading(HEADINGS.landed, landed),
        rows(landed, ({ pull, title }) => `- ${name(pull, title)}`),
      ),
    underWay.length > 0 &&
      paragraphs(
        heading(HEADINGS.underWay, underWay),
        rows(underWay, ({ pull, title, why }) => `- ${name(pull, title)}: ${literal(why, max.text)}`),
      ),
    describeSpending(digest, timezone),
    [needs, ready, landed, underWay].some(({ length }) => length > maxRows) &&
      "The lists were cut to fit a comment. `coppice status --json` on the server has them whole.",
  );
}

/** To fit a comment, it shortens the texts first, and the lists only after that. */
export function formatDigest(digest: Digest, settings: CommentSettings): string {
  const fits = (text: string) => Buffer.byteLength(text) <= MAX_BYTES;
  for (const max of LENGTHS) {
    const text = render(digest, settings, max, Infinity);
    if (fits(text)) return text;
  }
  for (let maxRows = 400; ; maxRows = Math.floor(maxRows * 0.8)) {
    const text = render(digest, settings, LENGTHS[2], maxRows);
    if (fits(text)) return text;
  }
}
