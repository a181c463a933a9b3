// A value that only CI has is kept in the text as a mark with its name. Text with such a mark is never run.
import { REASONS } from "./model.ts";

const MARK = /\uE000([^\uE000\uE001]*)\uE001/g;

export const markUnknown = (name: string) => `\uE000${name.replaceAll(/[\uE000\uE001]/g, "")}\uE001`;
export const listUnknowns = (text: string) => [...text.matchAll(MARK)].map(([, name = ""]) => name);
export const isKnown = (text: string) => !text.includes("\uE000");
export const isSecret = (name: string) => /^(secrets\b|github\.token$)/i.test(name);
export const showUnknowns = (text: string) => text.replaceAll(MARK, "…");

/** Why a step that needs these values is left to CI. */
export function explainUnknowns(names: string[]): string | undefined {
  if (names.some(isSecret)) return REASONS.secret;
  return names[0] === undefined ? undefined : `only CI knows ${names[0].slice(0, 50)}`;
}

/** These stay variables of the shell, since they differ from one checkout to the next. */
export const WORKSPACE = "${GITHUB_WORKSPACE}";
export const TEMP = "${RUNNER_TEMP}";
