const MAX_LENGTH = 40;

/** Latin letters that Unicode does not take apart into a base and an accent. */
export const SPELLINGS: Record<string, string> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ð: "d",
  þ: "th",
  ı: "i",
};

/** The readable part of a branch name: small ASCII letters, digits and single dashes between them. */
export function slug(title: string): string {
  const words = title
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\p{M}'’]/gu, "")
    .replace(/\P{ASCII}/gu, (letter) => SPELLINGS[letter] ?? " ")
    .match(/[a-z0-9]+/g);
  const whole = words?.join("-") ?? "work";
  if (whole.length <= MAX_LENGTH) return whole;
  const wordEnd = whole.lastIndexOf("-", MAX_LENGTH);
  return whole.slice(0, wordEnd > 0 ? wordEnd : MAX_LENGTH);
}
