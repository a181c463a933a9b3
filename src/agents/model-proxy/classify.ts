import { z } from "zod";
import { errorCode, errorMessage } from "../../text/errors.ts";
import { printableLine } from "../../text/printable.ts";
import { tryParseJson } from "../lines.ts";
import { type Account, MODEL_APIS } from "./account.ts";
import {
  errorSchema,
  lenientError,
  type ApiError,
  type ErrorReply,
  lenient,
  lenientText,
  type ReplyEvent,
} from "./apis/api.ts";
import { redactParts } from "./redact.ts";
import { findCapEnd, findReset, findWait, toResetTime } from "./waits.ts";

/** What went wrong with a request. It holds no secret. */
export interface RequestProblem {
  error: ApiError;
  /** The status of the HTTP reply: 200 for an error inside a stream, and 0 for no answer. */
  status: number;
  /** For a `busy` provider: it limits this account's rate, and is not down. */
  isRateLimit?: boolean;
  /** The provider's own words, or else those of the connection's error. One short line. */
  said: string;
  log: string;
}

const MAX_SAID_LENGTH = 500;
const MAX_LOG_LENGTH = 4000;

/** By Node's error code. */
export const CERTIFICATE_ERROR = /CERT|^UNABLE_TO_VERIFY_|^INVALID_(CA|PURPOSE)$/;
const FAULTS = [
  [CERTIFICATE_ERROR, "has a certificate that the worker does not accept"],
  [/^(EPROTO$|ERR_SSL_|ERR_TLS_)/, "does not speak TLS as the worker does"],
  [/^HPE_/, "does not answer in HTTP"],
] as const;
/** These come from a broken connection or a struggling server. */
const TRANSIENT = /BAD.RECORD.MAC|INTERNAL.ERROR|TIMEOUT|EOF/i;

/** Errors that only their words identify. Gateways pass those on from one API to another, so they hold for all. */
const ZERO_QUOTA = /\blimit:? 0(?![.,]?\d)/i;
const TOO_LARGE = /\brequest too large\b/i;
const NO_CREDIT =
  /credit balance is too low|credits are depleted|extra usage is required|budget has been exceeded|\bkey limit exceeded/i;
const MONTHLY_CAP = /you have reached your .{0,30}usage limits|exceeded its monthly spending cap/i;
const FULL_CONTEXT =
  /(prompt|input) is too long|input token count.{0,30} exceeds|(exceeds?|maximum) .{0,30}context (window|length|size|limit)/i;
const UNREADABLE =
  /encrypted.content.{0,200}(not be (verified|decrypted)|not issued)|encrypted content is not supported(?! with)|invalid `?(signature|data|encrypted_content)`? in `?\w+`? block|(corrupted|invalid) thought.signature|thought.signature is not valid|item with id '\w+' not found|item was created under a different/i;

const detailsSchema = errorSchema.extend({ metadata: lenient(z.object({ raw: lenientText })) });
const bodySchema = z
  .object({ error: lenientError(detailsSchema), message: lenientText, detail: lenientText })
  .catch({});

/** Whether a harness may recover, for example with another model or a shorter request. */
export const isRequestSpecific = ({ kind }: ApiError) =>
  ["forbidden", "full-context", "declined", "unreadable", "other"].includes(kind);

/** Why a request got no answer, and whether another try might get one. */
export function classifyConnectionError(thrown: unknown, secret?: string): RequestProblem {
  const code = errorCode(thrown) ?? "";
  // When a name has several addresses, the combined error has no message.
  const text = errorMessage(thrown).trim() || code;
  const fault = FAULTS.find(([codes]) => codes.test(code))?.[1];
  const isPermanent = fault && (CERTIFICATE_ERROR.test(code) || !TRANSIENT.test(`${code} ${text}`));
  const log = secret ? redactParts(text, secret) : text;
  const error: ApiError = isPermanent ? { kind: "unusable", fault, code } : { kind: "busy" };
  return { error, status: 0, said: shorten(log), log };
}

/** `reply` is an HTTP error, or the equivalent of an error inside a stream. `answer` is what really arrived. */
export function classifyReply(
  { api }: Account,
  reply: ErrorReply,
  answer: { status: number; text: string },
  secret: string,
): RequestProblem {
  // Plain text is a gateway's message. A page of HTML is only for the log.
  const plain = reply.body === undefined && !answer.text.includes("</") ? answer.text : "";
  const words = findWords(reply.body) ?? plain;
  return {
    error: identify(reply, words, MODEL_APIS[api].classifyError(reply)),
    status: answer.status,
    isRateLimit: reply.status === 429,
    said: shorten(redactParts(words, secret)),
    log: redactParts(answer.text, secret).slice(0, MAX_LOG_LENGTH),
  };
}

/** The problem that one event of a reply reports, if any. */
export function classifyChunk(
  account: Account,
  { status, headers }: Omit<ErrorReply, "body">,
  { error, stop }: ReplyEvent,
  secret: string,
): RequestProblem | undefined {
  if (error)
    return classifyReply(
      account,
      { ...error, headers },
      { status, text: JSON.stringify(error.body) },
      secret,
    );
  return (
    stop && { error: { kind: stop.kind }, status, said: shorten(redactParts(stop.said, secret)), log: "" }
  );
}

/** Google wraps some errors in a list. */
const parseBody = (body: unknown) => bodySchema.parse([body].flat()[0]);

function findWords(body: unknown): string | undefined {
  const { error, message, detail } = parseBody(body);
  const words = error?.message ?? message ?? detail;
  // OpenRouter's own message only says that the provider behind it failed.
  const raw = error?.metadata?.raw;
  return raw ? `${words ?? "Error"}: ${findWords(tryParseJson(raw)) ?? raw}` : words;
}

function identify(
  { status, headers, body }: ErrorReply,
  words: string,
  known: ApiError | undefined,
): ApiError {
  if (status === 429 && ZERO_QUOTA.test(words)) return { kind: "no-quota" };
  if (status === 429 && TOO_LARGE.test(words)) return { kind: "too-large" };
  if (UNREADABLE.test(words)) return { kind: "unreadable" };
  if (NO_CREDIT.test(words) || parseBody(body).error?.type === "budget_exceeded")
    return { kind: "no-credit" };
  if (MONTHLY_CAP.test(words)) return { kind: "limited", resetsAt: findCapEnd(words) };
  const wait = findWait(headers, words);
  if (known?.kind === "limited") return { ...known, resetsAt: known.resetsAt ?? toResetTime(wait) };
  if (known?.kind === "busy") return { ...known, wait: Math.max(known.wait ?? 0, wait ?? 0) };
  if (known) return known;
  if (status === 429) return { kind: "busy", wait: wait ?? findReset(headers) };
  if (FULL_CONTEXT.test(words)) return { kind: "full-context" };
  if (status === 401) return { kind: "refused" };
  if (status === 403) return { kind: "forbidden" };
  if (status === 402) return { kind: "no-credit" };
  return status === 408 || status >= 500 ? { kind: "busy", wait } : { kind: "other" };
}

/** Cuts between words, so that a later redaction still finds each secret whole. */
function shorten(text: string): string {
  const line = printableLine(text);
  return line.length > MAX_SAID_LENGTH ? line.slice(0, MAX_SAID_LENGTH).replace(/\S*$/, "…") : line;
}
