import { printableLine } from "../text/printable.ts";
import { truncate } from "../text/words.ts";
import type { Digest, Need } from "../threads/views/digest/contract.ts";
import { describeReady, describeSpending, HEADINGS } from "../threads/wording/digest/lines.ts";

const MAX_ROWS = 20;
const MAX_TEXT_LENGTH = 500;
const CI_UNKNOWN =
  "Their CI may not have passed yet: this command does not ask GitHub. `/land` waits for it.";

const name = (number: number, title: string) => `#${number} ${title}`.trimEnd();
const indent = (line: string, depth: number) =>
  "  ".repeat(depth) + truncate(printableLine(line), MAX_TEXT_LENGTH);

/** `format` gives an item's own line, and then those below it. */
function formatList<Item>(heading: string, items: Item[], format: (item: Item) => string[]): string[] {
  if (items.length === 0) return [];
  const rows = items
    .slice(0, MAX_ROWS)
    .flatMap((item) => format(item).map((line, at) => indent(line, at ? 4 : 2)));
  const rest =
    items.length > MAX_ROWS ? [indent(`and ${items.length - MAX_ROWS} more; --json lists them`, 2)] : [];
  return [indent(`${heading}: ${items.length}`, 1), ...rows, ...rest];
}

function formatNeed({ on, title, why, quote, actions }: Need): string[] {
  const commands = actions.map(({ command, does }) => `\`${command}\` ${does}`).join(", or ");
  return [name(on, title), why, quote && `> ${quote}`, commands && `On #${on}, ${commands}.`].flatMap(
    (line) => line || [],
  );
}

/** The lines below a repository's name. */
export function formatDigestLines(digest: Digest, timezone: string): string[] {
  const { needs, ready, landed, underWay } = digest;
  return [
    ...formatList(HEADINGS.needs, needs, formatNeed),
    ...formatList(HEADINGS.ready, ready, (one) => [
      `${name(one.pull, one.title)}  (into ${one.base}: ${describeReady(one)})`,
    ]),
    ...(ready.some(({ status }) => status !== "queued") ? [indent(CI_UNKNOWN, 2)] : []),
    ...formatList(HEADINGS.landed, landed, ({ pull, title }) => [name(pull, title)]),
    ...formatList(HEADINGS.underWay, underWay, ({ pull, title, why }) => [name(pull, title), why]),
    indent(describeSpending(digest, timezone), 1),
  ];
}
