/* oxlint-disable no-control-regex -- finding control characters is this file's job */

const TERMINAL_CODE =
  /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]/g;
const CONTROL = /(?![\n\t])\p{Cc}/gu;
const IGNORABLE = /[\p{Default_Ignorable_Code_Point}\uFFF9-\uFFFB]/gu;

const JOINING_SCRIPTS = `Arabic Syriac Nko Mongolian Devanagari Bengali Gurmukhi Gujarati Oriya
  Tamil Telugu Kannada Malayalam Sinhala Myanmar Khmer Tibetan`
  .split(/\s+/)
  .map((script) => String.raw`\p{Script=${script}}`);

/** Where a single invisible character changes what is displayed. Several in a row never do. */
const NEEDED = new RegExp(
  [
    String.raw`(?<=\p{Extended_Pictographic}[\uFE0F\p{Emoji_Modifier}]?)\u200D(?=\p{Extended_Pictographic})`,
    String.raw`(?<=\p{Extended_Pictographic})[\uFE0E\uFE0F]`,
    String.raw`(?<=[\d#*])\uFE0F(?=\u20E3)`,
    String.raw`(?<=[${JOINING_SCRIPTS.join("")}][\u064B-\u0652]?)[\u200C\u200D]`,
  ].join("|"),
  "uy",
);

/** Drops terminal codes, control characters and invisible characters. Lines end in \n. */
export function printable(text: string): string {
  return stripInvisible(text.replace(TERMINAL_CODE, ""));
}

export const printableLine = (text: string) => printable(text).replace(/\s+/g, " ").trim();

export function stripInvisible(text: string): string {
  const lines = text
    .replace(/\r\n?|[\u2028\u2029]/g, "\n")
    .replace(/\p{Surrogate}/gu, "\uFFFD")
    .replace(CONTROL, "");
  return replaceIgnorable(lines, () => "");
}

/** Replaces each character that has no width, unless an emoji or a script needs it there. */
export function replaceIgnorable(text: string, replace: (character: string) => string): string {
  return text.replace(IGNORABLE, (character, offset: number) => {
    NEEDED.lastIndex = offset;
    return NEEDED.test(text) ? character : replace(character);
  });
}
