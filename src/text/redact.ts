import { REDACTED } from "./words.ts";

/** Returns a function that replaces each secret, as literal text. The longest go first, since one may contain another. */
export function createRedactor(secrets: Iterable<string>, { ignoreCase = false } = {}) {
  const patterns = [...new Set(secrets)]
    .filter(Boolean)
    .toSorted((a, b) => b.length - a.length)
    .map((secret) => (ignoreCase ? new RegExp(secret.replaceAll(/[^\w\s]/g, "\\$&"), "gi") : secret));
  return (text: string) =>
    patterns.reduce<string>((rest, pattern) => rest.replaceAll(pattern, REDACTED), text);
}
