import { type Logger, pino } from "pino";

/** One JSON line for each event, on standard output. An error is logged without the request that it may carry. */
export function openLog(level: string): Logger {
  return pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
    serializers: {
      err: (error: unknown) =>
        error instanceof Error ? { message: error.message, stack: error.stack } : error,
    },
  });
}
