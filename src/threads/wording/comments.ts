import { cut } from "../../text/cut.ts";

/** Replaces in Coppice's own words, and leaves quotes and fenced blocks as they are. */
export const replaceInOwnText = (text: string, pattern: RegExp, replacement: string) =>
  text.replaceAll(/^(`{3,})[^]*?^\1$|^(?!>).+$/gm, (part, fence) =>
    fence ? part : part.replaceAll(pattern, replacement),
  );

/** With `bare-commands: false`, rewrites Coppice's advice to the `/coppice` form. */
export const withCommandForm = (text: string, bare: boolean) =>
  bare ? text : replaceInOwnText(text, /`\/(?!coppice\b)([a-z]+)(?=[ `])/g, "`/coppice $1");

/** GitHub allows 65,536 characters, which must include the comment's marker. */
const MAX_COMMENT_BYTES = 65_000;

export const asComment = (text: string, bare: boolean) => cut(withCommandForm(text, bare), MAX_COMMENT_BYTES);
