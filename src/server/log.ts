import { type Logger, pino } from "pino";
import { createRedactor } from "../text/redact.ts";
import { redactTokens } from "../web/redact.ts";

let redactSecrets = createRedactor([]);

/** An error can quote a header, an address or a program's output. */
export function redactInLog(secrets: string[]): void {
  redactSecrets = createRedactor(secrets.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]));
}

export const redactForLog = (text: string) => redactTokens(redactSecrets(text));

/** One JSON line for each event, on standard output. An error is logged without the request that it may carry. */
export function openLog(level: string): Logger {
  return pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
    hooks: { streamWrite: redactForLog },
    serializers: {
      err: (error: unknown) =>
        error instanceof Error ? { message: error.message, stack: error.stack } : error,
    },
  });
}
