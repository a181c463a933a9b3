import { z } from "zod";

/** The work should be tried again in `wait` milliseconds, usually because of a rate limit. */
export class RetryLaterError extends Error {
  constructor(readonly wait: number) {
    super("GitHub's rate limit is reached.");
  }
}

const httpError = z.object({
  status: z.number(),
  response: z.object({ headers: z.record(z.string(), z.unknown()) }).optional(),
});
const graphqlError = z.object({ errors: z.array(z.object({ type: z.string().optional() })) });

export const getHttpStatus = (error: unknown) => httpError.safeParse(error).data?.status;
export const hasStatus = (statuses: number[], error: unknown) => statuses.includes(getHttpStatus(error) ?? 0);

/** Returns undefined if the request fails with one of the statuses. */
export function ignoreStatus<Reply>(statuses: number[], request: Promise<Reply>) {
  return request.catch((error: unknown) => {
    if (!hasStatus(statuses, error)) throw error;
    return undefined;
  });
}

export function hasGraphqlError(types: string[], error: unknown): boolean {
  return graphqlError.safeParse(error).data?.errors.some(({ type = "" }) => types.includes(type)) ?? false;
}

/** Whether a retry would fail in the same way. */
export const isPermanent = (error: unknown) =>
  hasGraphqlError(["NOT_FOUND", "FORBIDDEN"], error) || hasStatus([400, 403, 404, 410, 422, 451], error);

/** Milliseconds to wait, when the error is one of GitHub's rate limits. */
export function getRateLimitWait(error: unknown): number | undefined {
  const { status, response } = httpError.safeParse(error).data ?? {};
  if (status !== 403 && status !== 429) return undefined;
  const header = (name: string) => Number(response?.headers[name] ?? NaN);
  if (header("retry-after") >= 0) return Math.max(1, header("retry-after")) * 1000;
  if (header("x-ratelimit-remaining") === 0 && header("x-ratelimit-reset") > 0) {
    return Math.max(0, header("x-ratelimit-reset") * 1000 - Date.now()) + 1000;
  }
  // A secondary limit can be a 403 with no header. Only its text distinguishes it from a missing permission.
  return status === 429 || (error instanceof Error && /rate limit/i.test(error.message)) ? 60_000 : undefined;
}

/** GraphQL reports its primary limit with status 200. This throws it in the form that `getRateLimitWait` reads. */
export function throwIfRateLimited(response: { data: unknown; headers: object }): void {
  if (hasGraphqlError(["RATE_LIMITED", "RATE_LIMIT"], response.data))
    throw Object.assign(new Error("The rate limit is reached."), { status: 429, response });
}
