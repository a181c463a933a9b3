import { z } from "zod";

const AUTH_REQUIRED = -32000;

export const errorSchema = z.object({ code: z.number(), message: z.string(), data: z.unknown().optional() });

export const isAuthError = (error: unknown) => errorSchema.safeParse(error).data?.code === AUTH_REQUIRED;

/** The agent refused one request. It is still running, and does not need a sign-in. */
export const isRefusal = (error: unknown) => errorSchema.safeParse(error).success && !isAuthError(error);
