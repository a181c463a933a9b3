import { cut } from "../../text/cut.ts";

/** Where bare commands are off, Coppice's advice names the form that works. What it quotes stays as it is. */
export function withCommandForm(text: string, bare: boolean): string {
  if (bare) return text;
  return text.replaceAll(/^(?!>).*$/gm, (line) =>
    line.replaceAll(/`\/(?!coppice\b)([a-z]+)(?=[ `])/g, "`/coppice $1"),
  );
}

/** GitHub takes 65,536 characters, and a comment's marker comes on top of this. */
const MAX_COMMENT_BYTES = 65_000;

export const asComment = (text: string, bare: boolean) =>
  cut(withCommandForm(text, bare), MAX_COMMENT_BYTES, "start");
