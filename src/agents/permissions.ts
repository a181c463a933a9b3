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
 * Wraps the permission requests of a driver. A request that contains a secret is denied, because a person would approve
 * the redacted text and not the real call. An open request is cancelled by the driver or by any of `runSignals`.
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
