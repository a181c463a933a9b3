/** Invisible to a reader, but it stops a pattern from matching. */
export const WORD_JOINER = "\u2060";

const KEYWORDS = "close closes closed fix fixes fixed resolve resolves resolved"
  .split(" ")
  .map((keyword) => keyword.split("").join(String.raw`[*_~[\]]*`));
const REFERENCE = String.raw`(?:#|gh\\?-|/(?:issues|pull)/)\d`;
/** A closing keyword with its reference. Looser than GitHub's rule, so that emphasis, a link or a line end hides none. */
const CLOSING = new RegExp(
  String.raw`(?<![a-z\d])(?=(?:${KEYWORDS.join("|")})(?![a-z\d])` +
    String.raw`[^a-z\d]*(?:(?<=#)\d|(?=[a-z\d])\S{0,300}?${REFERENCE}))[a-z]`,
  "gi",
);

/**
 * Disables Coppice's markers, closing keywords and `[skip ci]`. These act even inside code: markers are found in the
 * raw text, and a PR's body may become a commit message.
 */
export function disableTriggers(text: string): string {
  return text
    .replace(/<!(?=--\s*\/?coppice)/gi, `$&${WORD_JOINER}`)
    .replace(CLOSING, `$&${WORD_JOINER}`)
    .replace(
      /\[(?=\s*(?:(?:skip|no)[\s_-]*(?:ci|actions)|(?:ci|actions)[\s_-]*skip)\s*\\?\])/gi,
      `$&${WORD_JOINER}`,
    );
}

/** An e-mail address pings no one, and is left as it is. */
export function disableMentions(text: string): string {
  return text.replace(/(?<![a-z\d])@(?=[a-z\d])/gi, `@${WORD_JOINER}`);
}
