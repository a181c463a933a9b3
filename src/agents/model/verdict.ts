import type { Result } from "../contract.ts";
import { type Account, MODEL_APIS } from "./account.ts";
import { type ErrorReply, fromSeconds, type Trouble } from "./api.ts";

/** Why the proxy ends a run. */
export type Verdict = Extract<Result, { kind: "failed" | "limited" | "overloaded" | "over-budget" }>;

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export function troubleOf({ api }: Account, reply: ErrorReply): Trouble {
  const { status, headers } = reply;
  const known = MODEL_APIS[api].trouble(reply);
  if (known?.kind === "limited" && known.resetsAt === undefined) {
    const wait = retryAfter(headers["retry-after"]);
    return { kind: "limited", resetsAt: wait && Date.now() + wait };
  }
  if (known) return known;
  if (status === 401 || status === 403) return { kind: "refused" };
  if (status === 402) return { kind: "no-credit" };
  const busy = status === 408 || status === 429 || status >= 500;
  return busy ? { kind: "busy", wait: retryAfter(headers["retry-after"]) } : { kind: "other" };
}

function retryAfter(header = ""): number | undefined {
  const untilDate = header.endsWith("GMT") ? Date.parse(header) - Date.now() : 0;
  return untilDate > 0 ? untilDate : fromSeconds(header);
}

/** What an error means for a run that cannot get past it. `log` holds no secret. */
export function verdictOf(account: Account, status: number, trouble: Trouble, log: string): Verdict {
  const failed = (rest: string): Verdict => ({
    kind: "failed",
    reason: `The model's API answered ${status}${rest}`,
    log,
  });
  switch (trouble.kind) {
    case "refused":
      return failed(`: it refused ${account.description}. ${account.remedy}`);
    case "no-credit":
      return failed(
        `: there is no credit left for ${account.description}. Add some, or use another account.`,
      );
    case "limited":
      return trouble;
    case "busy":
      if (status !== 429) return { kind: "overloaded" };
      return { kind: "limited", resetsAt: trouble.wait && Date.now() + trouble.wait };
    case "other":
      return status === 404
        ? failed(`. Check the model's name, and \`${MODEL_APIS[account.api].urlVariable}\` if it is set.`)
        : failed(": it refused the request. The log gives its reason.");
  }
}

export function lapsed({ description, remedy }: Account, log: string): Verdict {
  return { kind: "failed", reason: `Coppice could not renew ${description}. ${remedy}`, log };
}

export function unmetered(error: unknown): Verdict {
  const reason =
    "The agent was stopped because Coppice could not keep count of what it spends. The operator can check the log, and that Redis is up.";
  return { kind: "failed", reason, log: messageOf(error) };
}

/** What the harness is answered once there is a verdict. */
export function answerTo(verdict: Verdict): [status: number, message: string] {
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
