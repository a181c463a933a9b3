import type { Permission, Turn } from "./contract.ts";
import type { RunRedactor } from "./redactor.ts";

type AskPermission = NonNullable<Turn["askPermission"]>;

const WITHDRAWN: Permission = { allowed: false, reason: "The request was withdrawn." };
const HOLDS_SECRET: Permission = {
  allowed: false,
  reason:
    "The call holds the value of a secret, so it cannot be shown to a person for approval. Refer to the secret by its variable.",
};

/**
 * What lies between a driver and the people. A request with a secret in it is denied: concealed, it would no longer
 * be what they approve. One that is still open is withdrawn when the driver says so, or else at `over`.
 */
export function guardPermissions(
  ask: AskPermission,
  redactor: RunRedactor,
  runSignals: AbortSignal[],
): AskPermission {
  return async (request, signal) => {
    const causes = [signal, ...runSignals];
    if (causes.some(({ aborted }) => aborted)) return WITHDRAWN;
    if ([request.tool, request.detail].some((text) => redactor.redact(text) !== text)) return HOLDS_SECRET;

    const cancellation = new AbortController();
    const cancel = () => cancellation.abort();
    for (const cause of causes) cause.addEventListener("abort", cancel);
    try {
      return await ask(request, cancellation.signal);
    } finally {
      for (const cause of causes) cause.removeEventListener("abort", cancel);
    }
  };
}
