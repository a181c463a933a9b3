import type { IncomingHttpHeaders } from "node:http";
import { z } from "zod";
import type { ModelAccess, Tokens } from "../../contract.ts";

type Body = Record<string, unknown>;

export interface Usage extends Tokens {
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  longCacheWrite?: number;
  searches?: number;
  /** The class of service that the provider says it gave. */
  tier?: string;
}

/** What one event of a stream, or a whole reply, says. */
export interface ReplyEvent {
  /** Totals so far, not additions. */
  usage?: Partial<Usage>;
  /** The usage counts all of the output. */
  isOutputCounted?: boolean;
  /** Characters of output, for an estimate if the count never comes. */
  outputLength?: number;
  /** A client may take this event for the end of the reply. */
  isLast?: boolean;
  /** An error inside a stream, as the API would have answered it outside of one. */
  error?: { status: number; body: unknown };
}

export interface ErrorReply {
  status: number;
  headers: IncomingHttpHeaders;
  body: unknown;
}

export type ApiError =
  | { kind: "refused" }
  /** It may be about one model, or one kind of request. */
  | { kind: "forbidden" }
  | { kind: "no-credit" }
  /** There was no answer, and waiting brings none. `code` is Node's. */
  | { kind: "unusable"; fault: string; code: string }
  | { kind: "limited"; resetsAt?: number }
  /** Worth another try, after `wait` milliseconds if the provider says so. */
  | { kind: "busy"; wait?: number }
  | { kind: "other" };

/** All that the proxy knows of one provider's API. */
export interface ModelApi {
  /** The base URL as the provider's SDK takes it, and the variables in which that reads it and the key. */
  url: string;
  urlVariable: string;
  keyVariable: string;
  /** The start of each route, if the base URL holds it already. */
  prefix: string;
  /** The paths that take a POST. Nothing else is passed on, so the key manages no files and no account. */
  paidPaths: RegExp;
  freePaths: RegExp;
  /** The parameters of the query that are passed on. */
  queryParameters: string[];
  buildAuthHeaders(secret: string, kind: ModelAccess["kind"]): Record<string, string>;
  getModel(path: string, body: Body): unknown;
  /** What it takes to meter a request: fields to set, or the reason why it cannot be done. */
  prepare?(path: string, body: Body): { set: Body } | { refusal: string } | undefined;
  parseEvent(event: unknown): ReplyEvent;
  /** What the status alone does not say. */
  classifyError(reply: ErrorReply): ApiError | undefined;
  errorBody(status: number, message: string): unknown;
}

/** A field of a reply. Gateways leave out what they like, and one odd field must not hide the others. */
export const lenient = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);
export const lenientCount = lenient(z.number().min(0));
export const lenientText = lenient(z.string());

/** Seconds, as providers give times and delays, in milliseconds. */
export function secondsToMs(value: unknown): number | undefined {
  const seconds = typeof value === "string" ? Number(value.replace(/s$/, "")) : value;
  return typeof seconds === "number" && seconds > 0 && seconds < 1e11 ? Math.ceil(seconds * 1000) : undefined;
}
