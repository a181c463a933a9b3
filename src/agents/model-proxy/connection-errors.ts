import { z } from "zod";
import { errorMessage } from "../../text/errors.ts";
import type { ApiError } from "./apis/api.ts";

const codeSchema = z.object({ code: z.string() });

/** By Node's code for the error. */
const FAULTS = [
  ["certificate", /CERT|^UNABLE_TO_VERIFY_|^INVALID_(CA|PURPOSE)$/],
  ["tls", /^(EPROTO$|ERR_SSL_|ERR_TLS_)/],
  ["protocol", /^HPE_/],
] as const;
/** These come of a connection that broke, or of a server in trouble. */
const TRANSIENT = /BAD.RECORD.MAC|INTERNAL.ERROR|TIMEOUT|EOF/i;

/** Why a request got no answer, and whether another try might get one. */
export function classifyConnectionError(error: unknown): { text: string; trouble: ApiError } {
  const code = codeSchema.safeParse(error).data?.code ?? "";
  // Where a name has several addresses, the error of them all has no message.
  const text = errorMessage(error).trim() || code;
  const [fault] = FAULTS.find(([, codes]) => codes.test(code)) ?? [];
  const lasts = fault === "certificate" || (fault && !TRANSIENT.test(`${code} ${text}`));
  return { text, trouble: lasts ? { kind: "unusable", fault, code } : { kind: "busy" } };
}
