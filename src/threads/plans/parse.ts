import { parseConfig } from "../../config/read/parse.ts";
import { normalizeYaml } from "../../config/read/pasted-text.ts";
import { planSchema } from "../../config/schema/plan.ts";
import { ConfigError } from "../../text/errors.ts";
import { type Block, parseBlocks } from "../../text/markdown/blocks.ts";
import type { Plan } from "../model/documents.ts";
import type { SubIssue } from "../model/inputs.ts";
import { parseDependencies } from "./dependencies.ts";

const isPlan = ({ kind, nested, lines: [first = ""] }: Block) =>
  kind === "fenced" && !nested && /^\s*(`{3,}|~{3,})\s*coppice\s*$/i.test(first);

export const containsPlan = (markdown: string) =>
  /coppice/i.test(markdown) && parseBlocks(markdown, { html: true }).some(isPlan);

export const withoutPlan = (markdown: string) =>
  parseBlocks(markdown, { html: true })
    .flatMap((block) => (isPlan(block) ? [] : block.lines))
    .join("\n")
    .trim();

/** YAML would read `do: Finish what #12 began` as "Finish what". */
const CUT_SHORT = /^[ -]*(?:do|done): +[^\s"'|>].* #\S/;
const READ_AS_COMMENT = "YAML reads all after ` #` as a comment. Put the value in quotes.";

/** Parses the fenced `coppice` block of a text. */
export function parsePlan(markdown: string): Plan | { problems: string[] } {
  const [block, another] = parseBlocks(markdown, { html: true }).filter(isPlan);
  if (!block) return { problems: ["There is no fenced `coppice` block."] };
  if (another) return { problems: ["There is more than one fenced `coppice` block. Keep one."] };
  const lines = block.lines.slice(1).map((line) => line.replace(new RegExp(`^ {0,${block.column}}`), ""));
  const cutShort = normalizeYaml(lines.join("\n"))
    .split("\n")
    .findIndex((line) => CUT_SHORT.test(line));
  if (cutShort >= 0) return { problems: [`plan:${cutShort + 1}: ${READ_AS_COMMENT}`] };
  try {
    const yaml = lines.join("\n").replace(/(^|\n) {0,3}(`{3,}|~{3,})\s*$/, "");
    const { tasks, shared } = parseConfig(planSchema, yaml, "plan");
    return { tasks: tasks ?? [], shared };
  } catch (error) {
    if (error instanceof ConfigError) return { problems: error.problems };
    throw error;
  }
}

export const isSamePlan = (one: string, other: string) =>
  one === other || JSON.stringify(parsePlan(one)) === JSON.stringify(parsePlan(other));

/** A sub-issue comes after the sub-issues that block it. */
export function planFromSubIssues(subIssues: SubIssue[]): Plan {
  const toTaskId = (number: number) => `issue-${number}`;
  const isSibling = (number: number) => subIssues.some((sibling) => sibling.number === number);
  const tasks = subIssues.map(({ number, title, body, blockers }) => {
    // Dependencies that name a repository are already in `blockers`.
    const written = parseDependencies(body).flatMap((other) => (other.repository ? [] : other.number));
    const before = [...new Set([...blockers, ...written])].filter((other) => other !== number);
    return {
      id: toTaskId(number),
      do: `${title}\n\n${body}`.trim(),
      issue: number,
      owns: [],
      after: before.filter(isSibling).map(toTaskId),
      late: !before.every(isSibling) || undefined,
    };
  });
  return { tasks, shared: [] };
}
