import type { IncomingHttpHeaders } from "node:http";
import { z } from "zod";
import type { ModelAccess, Tokens } from "../../contract.ts";

type Body = Record<string, unknown>;

export interface Usage extends Tokens {
  /** The part of `cacheWrite` that is kept for longer, which costs more: Anthropic's hour, or OpenAI's 12 hours. */
  longCacheWrite?: number;
  searches?: number;
  /** The service tier that the provider reports. */
  tier?: string;
  /** The calls of models that the provider made for this request. The counts above include them. */
  parts?: (Usage & { model?: string })[];
}

export const mapTokens = (count: (field: keyof Tokens) => number): Tokens => ({
  input: count("input"),
  output: count("output"),
  cacheRead: count("cacheRead"),
  cacheWrite: count("cacheWrite"),
});

/** What one event of a stream, or a whole reply, says. */
export interface ReplyEvent {
  /** Totals so far, not additions. */
  usage?: Partial<Usage>;
  /** The provider's own sum of all the tokens so far. It also holds those that `usage` leaves out. */
  totalTokens?: number;
  hasFinalOutputCount?: boolean;
  /** In characters, for an estimate if the token count never arrives. */
  outputLength?: number;
  /** A client may take this event for the end of the reply. */
  isLast?: boolean;
  /** An error within a stream, as the status and body of the equivalent HTTP error. */
  error?: { status: number; body: unknown };
  /** A part of the output is complete, even if it showed no text, as with hidden reasoning. */
  endsPart?: boolean;
  /** The model gave up, in a reply that is no error. `said` is the provider's reason. */
  stop?: { kind: "declined" | "full-context"; said: string };
}

export interface ErrorReply {
  status: number;
  headers: IncomingHttpHeaders;
  body: unknown;
}

export type ApiError =
  | { kind: "refused" }
  /** May apply to only one model or one kind of request. */
  | { kind: "forbidden" }
  | { kind: "no-credit" }
  | { kind: "no-quota" }
  /** One request is larger than the account's whole rate limit. */
  | { kind: "too-large" }
  | { kind: "full-context" }
  /** The conversation holds thinking that the provider sealed for another account. */
  | { kind: "unreadable" }
  /** The model, or the provider's filter, will not do what was asked. */
  | { kind: "declined" }
  /** No answer, and a retry will not help. `code` is Node's error code. */
  | { kind: "unusable"; fault: string; code: string }
  | { kind: "limited"; resetsAt?: number }
  /** Worth another try, after `wait` milliseconds if the provider says so. */
  | { kind: "busy"; wait?: number }
  | { kind: "other" };

export interface ModelApi {
  /** The default base URL, and the variables from which the provider's SDK reads the URL and the key. */
  url: string;
  urlVariable: string;
  keyVariable: string;
  /** The start of each path, which the base URL already includes. */
  prefix: string;
  /** Only a POST to these paths is forwarded, so the key cannot be used to manage files or the account. */
  paidPaths: RegExp;
  freePaths: RegExp;
  /** Only these are forwarded. */
  queryParameters: string[];
  buildAuthHeaders(secret: string, kind: ModelAccess["kind"]): Record<string, string>;
  getModel(path: string, body: Body): unknown;
  /** The fields to set so that a request can be metered, or the reason why it cannot be. */
  prepare?(path: string, body: Body): { set: Body } | { refusal: string } | undefined;
  parseEvent(event: unknown): ReplyEvent;
  /** Recognises errors that the status code alone does not identify. */
  classifyError(reply: ErrorReply): ApiError | undefined;
  errorBody(status: number, message: string): unknown;
}

/** Gateways omit fields freely, and one invalid field must not hide the others. */
export const lenient = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);
export const lenientCount = lenient(z.number().min(0));
export const lenientText = lenient(z.string());

/** The `error` of a reply. Gateways may send only its message, and may put an HTTP status in its `code`. */
export const errorSchema = z.looseObject({
  type: lenientText,
  code: lenient(z.union([z.string(), z.number()])),
  message: lenientText,
});
export const lenientError = <T extends z.ZodType>(schema: T) =>
  lenient(z.preprocess((error) => (typeof error === "string" ? { message: error } : error), schema));
export const parseStatus = (code: unknown) => (/^[45]\d\d$/.test(String(code)) ? Number(code) : undefined);

/** Providers give times and delays in seconds, as a number or as text like `9s`. */
export function secondsToMs(value: unknown): number | undefined {
  const seconds = typeof value === "string" ? Number(value.replace(/s$/, "")) : value;
  return typeof seconds === "number" && seconds > 0 && seconds < 1e11 ? Math.ceil(seconds * 1000) : undefined;
}
