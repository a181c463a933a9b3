import { HIDDEN } from "../../text/words.ts";

/** This many characters in a row are taken for a part of a secret. */
const PART = 8;
/** Providers name a key by this many of its last characters. */
const HINT = 4;
/** A local model's key is often a word, which its replies must be free to use. */
const SHORTEST_SECRET = 20;

/** For errors, which may quote a secret whole, cut short or masked. JSON stays JSON. */
export function concealParts(text: string, secret: string): string {
  const hint = secret.slice(-HINT);
  const parts = Array.from({ length: secret.length - PART + 1 }, (_, at) => secret.slice(at, at + PART));
  const reveals = (word: string) =>
    word === secret ||
    word === hint ||
    (/[*….]/.test(word) && word.replace(/\.$/, "").split(/[*….]/).at(-1) === hint) ||
    (word.length >= PART && parts.some((part) => word.includes(part)));
  return concealWhole(text, secret).replace(/\\u\w{4}|\\.|([\w*….+/~-]+)/g, (all, word?: string) =>
    word && reveals(word) ? HIDDEN : all,
  );
}

/** For what a model wrote, which must otherwise arrive as it is. */
export function concealWhole(text: string, secret: string): string {
  return secret.length < SHORTEST_SECRET ? text : text.replaceAll(secret, HIDDEN);
}
