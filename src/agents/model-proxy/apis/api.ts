import type { IncomingHttpHeaders } from "node:http";
import { z } from "zod";
import type { ModelAccess, Tokens } from "../../contract.ts";

export type Body = Record<string, unknown>;

export interface Usage extends Tokens {
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  longCacheWrite?: number;
  searches?: number;
  /** The class of service that the provider says it gave. */
  tier?: string;
}

/** What one event of a stream, or a whole reply, says. */
export interface Reading {
  /** Totals so far, not additions. */
  usage?: Partial<Usage>;
  /** The usage counts all of the output. */
  counted?: boolean;
  /** Characters of output, for an estimate if the count never comes. */
  written?: number;
  /** A client may take this event for the end of the reply. */
  last?: boolean;
  /** An error inside a stream, as the API would have answered it outside of one. */
  error?: { status: number; body: unknown };
}

export interface ErrorReply {
  status: number;
  headers: IncomingHttpHeaders;
  body: unknown;
}

export type Trouble =
  | { kind: "refused" }
  /** It may be about one model, or one kind of request. */
  | { kind: "forbidden" }
  | { kind: "no-credit" }
  /** There was no answer, and waiting brings none. `code` is Node's. */
  | { kind: "unusable"; fault: "certificate" | "tls" | "protocol"; code: string }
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
  paid: RegExp;
  free: RegExp;
  /** The parameters of the query that are passed on. */
  query: string[];
  credential(secret: string, kind: ModelAccess["kind"]): Record<string, string>;
  modelOf(path: string, body: Body): unknown;
  /** What it takes to meter a request: fields to set, or the reason why it cannot be done. */
  prepare?(path: string, body: Body): { set: Body } | { refusal: string } | undefined;
  read(event: unknown): Reading;
  /** What the status alone does not say. */
  trouble(reply: ErrorReply): Trouble | undefined;
  errorBody(status: number, message: string): unknown;
}

/** A field of a reply. Gateways leave out what they like, and one odd field must not hide the others. */
export const lenient = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);
export const count = lenient(z.number().min(0));
export const words = lenient(z.string());

/** Seconds, as providers give times and delays, in milliseconds. */
export function fromSeconds(value: unknown): number | undefined {
  const seconds = typeof value === "string" ? Number(value.replace(/s$/, "")) : value;
  return typeof seconds === "number" && seconds > 0 && seconds < 1e11 ? Math.ceil(seconds * 1000) : undefined;
}
