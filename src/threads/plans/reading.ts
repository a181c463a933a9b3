import { ConfigError } from "../../config/error.ts";
import { parseConfig } from "../../config/parse.ts";
import { planSchema } from "../../config/plan.ts";
import type { Outline } from "../documents.ts";
import type { SubIssue } from "../inputs.ts";
import { type Block, blocks } from "../text/blocks.ts";

const isPlan = ({ kind, nested, lines: [first = ""] }: Block) =>
  kind === "fenced" && !nested && /^\s*(`{3,}|~{3,})\s*coppice\s*$/i.test(first);

export const holdsPlan = (markdown: string) =>
  /coppice/i.test(markdown) && blocks(markdown, { html: true }).some(isPlan);

export const withoutPlan = (markdown: string) =>
  blocks(markdown, { html: true })
    .flatMap((block) => (isPlan(block) ? [] : block.lines))
    .join("\n")
    .trim();

/** The plan in a text's fenced `coppice` block. */
export function readPlan(markdown: string): Outline | { problems: string[] } {
  const [block, another] = blocks(markdown, { html: true }).filter(isPlan);
  if (!block) return { problems: ["There is no fenced `coppice` block."] };
  if (another) return { problems: ["There is more than one fenced `coppice` block. Keep one."] };
  const lines = block.lines.slice(1).map((line) => line.replace(new RegExp(`^ {0,${block.column}}`), ""));
  try {
    return parseConfig(planSchema, lines.join("\n").replace(/(^|\n) {0,3}(`{3,}|~{3,})\s*$/, ""), "plan");
  } catch (error) {
    if (error instanceof ConfigError) return { problems: error.problems };
    throw error;
  }
}

/** One sub-issue comes after another that blocks it. */
export function outlineOf(subIssues: SubIssue[]): Outline {
  const idOf = (number: number) => `issue-${number}`;
  const tasks = subIssues.map(({ number, title, body, blockers }) => ({
    id: idOf(number),
    do: `${title}\n\n${body}`.trim(),
    issue: number,
    owns: [],
    after: [...new Set([...blockers, ...dependenciesIn(body)])]
      .filter((other) => other !== number && subIssues.some((sibling) => sibling.number === other))
      .map(idOf),
  }));
  return { tasks, shared: [] };
}

const MOST_DEPENDENCIES = 20;
const DEPENDS =
  /^[ \t]*(?:[-*+] +(?:\[[ x]\] +)?)?\**depends on:?\**:?[ \t]*((?:#\d{1,9}\b(?:[ \t,;&]|and\b)*)+)/gim;

/** The issues and PRs that `Depends on #N` lines name. Quotations and code have none. */
export function dependenciesIn(markdown: string): number[] {
  if (!/depends on/i.test(markdown)) return [];
  const prose = blocks(markdown, { html: true }).flatMap(({ kind, lines }) =>
    kind === "paragraph" ? lines : [],
  );
  const numbers = [...prose.join("\n").matchAll(DEPENDS)].flatMap(
    ([, list = ""]) => list.match(/\d+/g) ?? [],
  );
  return [...new Set(numbers.map(Number))].slice(0, MOST_DEPENDENCIES);
}
