import { errorMessage } from "../../text/errors.ts";
import type { Result } from "../contract.ts";
import { type Account, MODEL_APIS } from "./account.ts";
import { type ErrorReply, secondsToMs, type ApiError } from "./apis/api.ts";

/** Why the proxy ends a run. */
export type RunFailure = Extract<Result, { kind: "failed" | "limited" | "overloaded" | "over-budget" }>;

const MAX_CAUSE_LENGTH = 100;
const FAULTS = {
  certificate: "has a certificate that the worker does not accept",
  tls: "does not speak TLS as the worker does",
  protocol: "does not answer in HTTP",
};

export function classifyReply({ api }: Account, reply: ErrorReply): ApiError {
  const { status, headers } = reply;
  const known = MODEL_APIS[api].classifyError(reply);
  if (known?.kind === "limited" && known.resetsAt === undefined) {
    const wait = parseRetryAfter(headers["retry-after"]);
    return { kind: "limited", resetsAt: wait && Date.now() + wait };
  }
  if (known) return known;
  if (status === 401) return { kind: "refused" };
  if (status === 403) return { kind: "forbidden" };
  if (status === 402) return { kind: "no-credit" };
  const busy = status === 408 || status === 429 || status >= 500;
  return busy ? { kind: "busy", wait: parseRetryAfter(headers["retry-after"]) } : { kind: "other" };
}

function parseRetryAfter(header = ""): number | undefined {
  const untilDate = header.endsWith("GMT") ? Date.parse(header) - Date.now() : 0;
  return untilDate > 0 ? untilDate : secondsToMs(header);
}

/** Whether a harness may get past it, as with another model or a shorter request. */
export const isRequestSpecific = ({ kind }: ApiError) => kind === "forbidden" || kind === "other";

/** What went wrong with a request. Status 0 is no answer at all, and `log` holds no secret. */
interface ErrorDetails {
  model: string;
  status: number;
  error: ApiError;
  log: string;
}

/** What an error means for a run that cannot get past it. */
export function toRunFailure(
  account: Account,
  { model, status, error: trouble, log }: ErrorDetails,
): RunFailure {
  const failed = (rest: string): RunFailure => ({
    kind: "failed",
    reason: `The model's API answered ${status}${rest}`,
    log,
  });
  switch (trouble.kind) {
    case "refused":
      return failed(`: it refused ${account.description}. ${account.refusalAdvice}`);
    case "forbidden":
      return failed(
        `: it does not let ${account.description} use \`${model}\`. Pick another model or account, or see the log for its reason.`,
      );
    case "unusable": {
      const trust = trouble.fault === "certificate" ? ", or name its issuer in `NODE_EXTRA_CA_CERTS`" : "";
      const reason = `The model's API ${FAULTS[trouble.fault]} (${trouble.code}). Check ${account.urlSetting}${trust}.`;
      return { kind: "failed", reason, log };
    }
    case "no-credit":
      return failed(
        `: there is no credit left for ${account.description}. Add some, or use another account.`,
      );
    case "limited":
      return trouble;
    case "busy":
      if (status === 0) return { kind: "overloaded", cause: describeNoAnswer(account, log) };
      if (status !== 429) return { kind: "overloaded", cause: `it answered ${status}` };
      return { kind: "limited", resetsAt: trouble.wait && Date.now() + trouble.wait };
    case "other":
      if (status < 400)
        return failed(`, a redirect, which Coppice does not follow. Check ${account.urlSetting}.`);
      return status === 404
        ? failed(`. Check the model's name, and ${account.urlSetting} if it is set.`)
        : failed(": it refused the request. The log gives its reason.");
  }
}

function describeNoAnswer({ urlSetting }: Account, log: string): string {
  const error = log.replaceAll(/\s+/g, " ").slice(0, MAX_CAUSE_LENGTH);
  return `no answer (${error}); if it lasts, check ${urlSetting.replaceAll("`", "")}`;
}

export function loginFailure({ description, refusalAdvice: remedy }: Account, log: string): RunFailure {
  return { kind: "failed", reason: `Coppice could not renew ${description}. ${remedy}`, log };
}

export function meterFailure(error: unknown): RunFailure {
  const reason =
    "The agent was stopped because Coppice could not keep count of what it spends. The operator can check the log, and that Redis is up.";
  return { kind: "failed", reason, log: errorMessage(error) };
}

/** What the harness is answered once there is a verdict. */
export function toHttpError(verdict: RunFailure): [status: number, message: string] {
  switch (verdict.kind) {
    case "failed":
      return [403, verdict.reason];
    case "limited":
      return [429, "The account has reached its usage limit."];
    case "overloaded":
      return [503, "The model's API is down, overloaded or out of reach."];
    case "over-budget":
      return [402, "The budget is spent."];
  }
}
