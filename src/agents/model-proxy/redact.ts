import { REDACTED } from "../../text/words.ts";

/** This many consecutive characters of a secret count as a part of it. */
const PART_LENGTH = 8;
/** Providers identify a key by this many of its last characters. */
const HINT_LENGTH = 4;
/** A local model's key is often an ordinary word, which its replies may use. */
const MIN_SECRET_LENGTH = 20;

/** OpenAI's errors name the operator's organisation and project, and they are posted where anyone may read them. */
const ACCOUNT_ID = /^(org-|proj_)[A-Za-z\d]{16,}\.?$/;

/** For errors, which may quote a secret whole, truncated or masked. Valid JSON stays valid. */
export function redactParts(text: string, secret: string): string {
  if (!secret) return text;
  const hint = secret.slice(-HINT_LENGTH);
  const parts = Array.from({ length: secret.length - PART_LENGTH + 1 }, (_, at) =>
    secret.slice(at, at + PART_LENGTH),
  );
  const reveals = (word: string) =>
    word === secret ||
    word === hint ||
    ACCOUNT_ID.test(word) ||
    (/[*….]/.test(word) && word.replace(/\.$/, "").split(/[*….]/).at(-1) === hint) ||
    (word.length >= PART_LENGTH && parts.some((part) => word.includes(part)));
  return redactWhole(text, secret).replace(/\\u\w{4}|\\.|([\w*….+/~-]+)/g, (all, word?: string) =>
    word && reveals(word) ? REDACTED : all,
  );
}

/** For a model's output, which must otherwise arrive unchanged. */
export function redactWhole(text: string, secret: string): string {
  return secret.length < MIN_SECRET_LENGTH ? text : text.replaceAll(secret, REDACTED);
}
