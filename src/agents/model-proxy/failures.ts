import { errorCode, errorMessage } from "../../text/errors.ts";
import type { Result } from "../contract.ts";
import { failed } from "../drivers/outcomes.ts";
import { type Account, MODEL_APIS } from "./account.ts";
import { type ApiError, type ErrorReply, secondsToMs } from "./apis/api.ts";

/** Why the proxy ends a run. */
export type RunFailure = Extract<Result, { kind: "failed" | "limited" | "overloaded" | "over-budget" }>;

const MAX_CAUSE_LENGTH = 100;
/** By Node's error code. */
const CERTIFICATE_ERROR = /CERT|^UNABLE_TO_VERIFY_|^INVALID_(CA|PURPOSE)$/;
const FAULTS = [
  [CERTIFICATE_ERROR, "has a certificate that the worker does not accept"],
  [/^(EPROTO$|ERR_SSL_|ERR_TLS_)/, "does not speak TLS as the worker does"],
  [/^HPE_/, "does not answer in HTTP"],
] as const;
/** These come from a broken connection or a struggling server. */
const TRANSIENT = /BAD.RECORD.MAC|INTERNAL.ERROR|TIMEOUT|EOF/i;

/** Why a request got no answer, and whether another try might get one. */
export function classifyConnectionError(thrown: unknown): { text: string; error: ApiError } {
  const code = errorCode(thrown) ?? "";
  // When a name has several addresses, the combined error has no message.
  const text = errorMessage(thrown).trim() || code;
  const fault = FAULTS.find(([codes]) => codes.test(code))?.[1];
  const isPermanent = fault && (CERTIFICATE_ERROR.test(code) || !TRANSIENT.test(`${code} ${text}`));
  return { text, error: isPermanent ? { kind: "unusable", fault, code } : { kind: "busy" } };
}

export function classifyReply({ api }: Account, reply: ErrorReply): ApiError {
  const { status, headers } = reply;
  const known = MODEL_APIS[api].classifyError(reply);
  const wait = parseRetryAfter(headers["retry-after"]);
  if (known?.kind === "limited")
    return { kind: "limited", resetsAt: known.resetsAt ?? (wait && Date.now() + wait) };
  if (known) return known;
  if (status === 401) return { kind: "refused" };
  if (status === 403) return { kind: "forbidden" };
  if (status === 402) return { kind: "no-credit" };
  const busy = status === 408 || status === 429 || status >= 500;
  return busy ? { kind: "busy", wait } : { kind: "other" };
}

function parseRetryAfter(header = ""): number | undefined {
  const untilDate = header.endsWith("GMT") ? Date.parse(header) - Date.now() : 0;
  return untilDate > 0 ? untilDate : secondsToMs(header);
}

/** Whether a harness may recover, for example with another model or a shorter request. */
export const isRequestSpecific = ({ kind }: ApiError) => kind === "forbidden" || kind === "other";

/** Status 0 means no answer. `log` holds no secret. */
interface ErrorDetails {
  model: string;
  status: number;
  error: ApiError;
  log: string;
}

/** What an error means for a run that cannot recover from it. */
export function toRunFailure(account: Account, { model, status, error, log }: ErrorDetails): RunFailure {
  const answered = (rest: string) => failed(`The model's API answered ${status}${rest}`, log);
  switch (error.kind) {
    case "refused":
      return answered(`: it refused ${account.description}. ${account.refusalAdvice}`);
    case "forbidden":
      return answered(
        `: it does not let ${account.description} use \`${model}\`. Pick another model or account, or see the log for its reason.`,
      );
    case "unusable": {
      const trust = CERTIFICATE_ERROR.test(error.code) ? ", or name its issuer in `NODE_EXTRA_CA_CERTS`" : "";
      return failed(
        `The model's API ${error.fault} (${error.code}). Check ${account.urlSetting}${trust}.`,
        log,
      );
    }
    case "no-credit":
      return answered(
        `: there is no credit left for ${account.description}. Add some, or use another account.`,
      );
    case "limited":
      return error;
    case "busy":
      if (status === 0) return { kind: "overloaded", cause: describeNoAnswer(account, log) };
      if (status !== 429) return { kind: "overloaded", cause: `it answered ${status}` };
      return { kind: "limited", resetsAt: error.wait && Date.now() + error.wait };
    case "other":
      if (status < 400)
        return answered(`, a redirect, which Coppice does not follow. Check ${account.urlSetting}.`);
      return status === 404
        ? answered(`. Check the model's name, and ${account.urlSetting} if it is set.`)
        : answered(": it refused the request. The log gives its reason.");
  }
}

function describeNoAnswer({ urlSetting }: Account, log: string): string {
  const error = log.replaceAll(/\s+/g, " ").slice(0, MAX_CAUSE_LENGTH);
  return `no answer (${error}); if it lasts, check ${urlSetting.replaceAll("`", "")}`;
}

export function meterFailure(error: unknown): RunFailure {
  const reason =
    "The agent was stopped because Coppice could not keep count of what it spends. The operator can check the log, and that Redis is up.";
  return failed(reason, errorMessage(error));
}

/** The answer to the harness's requests once the run has failed. */
export function toHttpError(failure: RunFailure): [status: number, message: string] {
  switch (failure.kind) {
    case "failed":
      return [403, failure.reason];
    case "limited":
      return [429, "The account has reached its usage limit."];
    case "overloaded":
      return [503, "The model's API is down, overloaded or out of reach."];
    case "over-budget":
      return [402, "The budget is spent."];
  }
}
