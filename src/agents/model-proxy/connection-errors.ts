import { z } from "zod";
import { messageOf } from "../../text/errors.ts";
import type { Trouble } from "./apis/api.ts";

const codeSchema = z.object({ code: z.string() });

/** By Node's code for the error. */
const FAULTS = [
  ["certificate", /CERT|^UNABLE_TO_VERIFY_|^INVALID_(CA|PURPOSE)$/],
  ["tls", /^(EPROTO$|ERR_SSL_|ERR_TLS_)/],
  ["protocol", /^HPE_/],
] as const;
/** These come of a connection that broke, or of a server in trouble. */
const PASSING = /BAD.RECORD.MAC|INTERNAL.ERROR|TIMEOUT|EOF/i;

/** Why a request got no answer, and whether another try might get one. */
export function unanswered(error: unknown): { text: string; trouble: Trouble } {
  const code = codeSchema.safeParse(error).data?.code ?? "";
  // Where a name has several addresses, the error of them all has no message.
  const text = messageOf(error).trim() || code;
  const [fault] = FAULTS.find(([, codes]) => codes.test(code)) ?? [];
  const lasts = fault === "certificate" || (fault && !PASSING.test(`${code} ${text}`));
  return { text, trouble: lasts ? { kind: "unusable", fault, code } : { kind: "busy" } };
}
