/* oxlint-disable no-control-regex -- finding control characters is this file's job */

import { replaceIgnorable } from "../text/printable.ts";

/** Control characters, line ends that a browser does not show, and those that reorder the text around them. */
const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202E\u2066-\u2069]/;
/** Only the codes for colour and for clearing a line. Longer ones could hide part of a command from its approver. */
const COLOUR = /\x1b\[(?:\d{1,3}(?:;\d{1,3}){0,16})?[mK]/;
/** A form must send back what it was given, so fields and attributes are matched first, and kept. */
const PARTS = new RegExp(
  String.raw`<textarea[^]*?</textarea>|<[^>]*>|${COLOUR.source}|${UNSEEN.source}`,
  "g",
);

/** Unicode has a picture of each of the first 32 characters, such as ␛. */
function revealCharacter(character: string): string {
  const point = character.codePointAt(0) ?? 0;
  if (point < 0x20) return String.fromCharCode(0x2400 + point);
  return `‹U+${point.toString(16).toUpperCase().padStart(4, "0")}›`;
}

/** For code, in which even a colour code or a character of no width is part of what must be reviewed. */
export const revealUnseen = (text: string) =>
  replaceIgnorable(text.replaceAll(new RegExp(UNSEEN, "g"), revealCharacter), revealCharacter);

/** Drops colour codes, and shows other unseen characters. It works on a whole page, so that no part can be forgotten. */
export function makeReadable(html: string): string {
  if (!UNSEEN.test(html)) return html;
  return html.replaceAll(PARTS, (part) =>
    part.startsWith("<") ? part : part.length > 1 ? "" : revealCharacter(part),
  );
}
