import { cut } from "../../text/cut.ts";

/** With `bare-commands: false`, rewrites Coppice's advice to the `/coppice` form. Quoted text is not changed. */
export function withCommandForm(text: string, bare: boolean): string {
  if (bare) return text;
  return text.replaceAll(/^(?!>).*$/gm, (line) =>
    line.replaceAll(/`\/(?!coppice\b)([a-z]+)(?=[ `])/g, "`/coppice $1"),
  );
}

/** GitHub allows 65,536 characters, which must include the comment's marker. */
const MAX_COMMENT_BYTES = 65_000;

export const asComment = (text: string, bare: boolean) => cut(withCommandForm(text, bare), MAX_COMMENT_BYTES);
