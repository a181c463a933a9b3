import { z } from "zod";

/** The work should be tried again in `wait` milliseconds, usually because of a rate limit. */
export class RetryLaterError extends Error {
  constructor(readonly wait: number) {
    super("GitHub's rate limit is reached.");
  }
}

const httpError = z.object({
  status: z.number(),
  response: z.object({ headers: z.record(z.string(), z.unknown()), data: z.unknown().optional() }).optional(),
});
const listedErrors = z.object({
  errors: z.array(
    z.object({ type: z.string(), message: z.string(), field: z.string(), code: z.string() }).partial(),
  ),
});

/** GitHub has no code for its limit on new content. */
const TOO_QUICK = /was submitted too quickly/;

const listErrors = (body: unknown) => listedErrors.safeParse(body).data?.errors ?? [];
const says = (pattern: RegExp, error: unknown) => error instanceof Error && pattern.test(error.message);

export const getHttpStatus = (error: unknown) => httpError.safeParse(error).data?.status;
export const hasStatus = (statuses: number[], error: unknown) => statuses.includes(getHttpStatus(error) ?? 0);

export function getHeader(error: unknown, name: string): string | undefined {
  const value = httpError.safeParse(error).data?.response?.headers[name];
  return typeof value === "string" ? value : undefined;
}

/** GitHub does not know a commit, or the branch of a new PR. Just after a push, that passes. */
export function isUnknownRef(error: unknown): boolean {
  const { status, response } = httpError.safeParse(error).data ?? {};
  const isHead = listErrors(response?.data).some(({ field, code }) => field === "head" && code === "invalid");
  return status === 422 && (isHead || says(/No commit found for SHA: [0-9a-f]{40}/, error));
}

/** Returns undefined if the request fails with one of the statuses, unless that may be GitHub's lag. */
export function ignoreStatus<Reply>(statuses: number[], request: Promise<Reply>) {
  return request.catch((error: unknown) => {
    if (!hasStatus(statuses, error) || isUnknownRef(error)) throw error;
    return undefined;
  });
}

export function hasGraphqlError(types: string[], error: unknown): boolean {
  return listErrors(error).some(({ type = "" }) => types.includes(type));
}

/** The ways in which GitHub refuses a token. */
export const isRefusal = (error: unknown) =>
  hasGraphqlError(["NOT_FOUND", "FORBIDDEN"], error) ||
  (hasStatus([401, 403, 404], error) && getRateLimit(error) === undefined);

/** Whether a retry would fail in the same way. */
export const isPermanent = (error: unknown) =>
  hasGraphqlError(["NOT_FOUND", "FORBIDDEN"], error) ||
  (hasStatus([400, 403, 404, 410, 422, 451], error) && !isUnknownRef(error));

export interface RateLimit {
  kind: "primary" | "secondary";
  /** In milliseconds, if GitHub has said. */
  wait?: number;
}

/** Which of GitHub's rate limits the error is, if any. */
export function getRateLimit(error: unknown): RateLimit | undefined {
  const { status, response } = httpError.safeParse(error).data ?? {};
  const isSurely = status === 429 || (status === 422 && says(TOO_QUICK, error));
  if (status !== 403 && !isSurely) return undefined;
  const header = (name: string) => Number(response?.headers[name] ?? NaN);
  const kind = header("x-ratelimit-remaining") === 0 ? "primary" : "secondary";
  if (header("retry-after") >= 0) return { kind, wait: Math.max(1, header("retry-after")) * 1000 };
  if (kind === "primary" && header("x-ratelimit-reset") > 0)
    return { kind, wait: Math.max(0, header("x-ratelimit-reset") * 1000 - Date.now()) + 1000 };
  // A secondary limit can be a 403 with no header. Only its text distinguishes it from a missing permission.
  return isSurely || says(/rate limit/i, error) ? { kind } : undefined;
}

/** GraphQL reports its limits with status 200. This throws it in the form that `getRateLimit` reads. */
export function throwIfRateLimited(response: { data: unknown; headers: object }): void {
  const isTooQuick = listErrors(response.data).some(({ message = "" }) => TOO_QUICK.test(message));
  if (isTooQuick || hasGraphqlError(["RATE_LIMITED", "RATE_LIMIT"], response.data))
    throw Object.assign(new Error("The rate limit is reached."), { status: 429, response });
}
