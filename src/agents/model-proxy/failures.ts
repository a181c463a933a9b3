import { errorMessage } from "../../text/errors.ts";
import type { Result } from "../contract.ts";
import { failed } from "../drivers/outcomes.ts";
import { type Account, getRoute } from "./account.ts";
import { CERTIFICATE_ERROR, type RequestProblem } from "./classify.ts";

/** Why the proxy ends a run. */
export type RunFailure = Extract<Result, { kind: "failed" | "limited" | "overloaded" | "over-budget" }>;

/** Providers count rates by the minute. */
const RATE_WINDOW_MS = 60_000;

/** A harness can only guess the size of the context on an OpenAI-compatible server. */
const SET_CONTEXT =
  " If the operator sets the harness's `context` in server.yml to its size, the agent shortens the conversation in time.";

const describeAnswer = (status: number) => (status < 300 ? "sent an error" : `answered ${status}`);

export function describeRetry({ status, said }: RequestProblem, wait: number): string {
  const what = status === 0 ? "is out of reach" : describeAnswer(status);
  return `The model's API ${what}${said && ` (${said})`}. Trying again in ${Math.ceil(wait / 100) / 10} s.`;
}

/** What a problem means for a run that cannot recover from it. */
export function toRunFailure(account: Account, model: string, problem: RequestProblem): RunFailure {
  const { error, status, said, log } = problem;
  const quoting = (reason: string) => failed(said ? `${reason} The provider said: “${said}”` : reason, log);
  const answered = (rest: string) => quoting(`The model's API ${describeAnswer(status)}${rest}`);
  switch (error.kind) {
    case "refused":
      return answered(`: it refused ${account.description}. ${account.refusalAdvice}`);
    case "forbidden":
      return answered(
        `: it does not let ${account.description} use \`${model}\`. Pick another model or account.`,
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
    case "no-quota":
      return answered(
        `: ${account.description} has a quota of zero for \`${model}\`, so waiting will not help. Pick another model, or change the account's plan.`,
      );
    case "too-large":
      return answered(
        `: one request is larger than the rate limit of ${account.description}, so waiting will not help. Have the provider raise the limit, or pick another model or account.`,
      );
    case "full-context": {
      const size = account.server === "other" && account.api === "openai" ? SET_CONTEXT : "";
      return quoting(
        `The conversation no longer fits in the context of \`${model}\`. Split the task, or pick a model with a larger context.${size}`,
      );
    }
    case "unreadable":
      return {
        ...answered(
          `: with ${account.description}, it cannot read the model's earlier thinking in this conversation. Try again: if it still cannot, the agent goes on from a summary of its work. If this keeps happening behind a gateway, have the gateway keep each conversation on one account.`,
        ),
        isUnreadable: true,
      };
    case "declined":
      return quoting(`The model \`${model}\` refused the task. Reword it, or pick another model.`);
    case "limited":
      return { ...error, said: said || undefined };
    case "busy": {
      if (status === 0) {
        const setting = account.urlSetting.replaceAll("`", "");
        return { kind: "overloaded", cause: `no answer (${said}); if it lasts, check ${setting}` };
      }
      if (problem.isRateLimit)
        return {
          kind: "limited",
          resetsAt: Date.now() + (error.wait ?? RATE_WINDOW_MS),
          said: said || undefined,
        };
      const cause = `it ${describeAnswer(status)}${said && `: ${said}`}`;
      return { kind: "overloaded", cause, retryAt: error.wait && Date.now() + error.wait };
    }
    case "other":
      if (status >= 300 && status < 400)
        return answered(`, a redirect, which Coppice does not follow. Check ${account.urlSetting}.`);
      return status === 404
        ? answered(
            `. Check the model's name, and ${account.urlSetting} if it is set.${explainRoute(account)}`,
          )
        : answered(": it refused the request.");
  }
}

/** The address itself is left out, since it may be private. */
function explainRoute(account: Account): string {
  if (account.server === "provider") return "";
  const adds = ` Coppice adds \`${getRoute(account)}\` to that address.`;
  if (account.api !== "openai" || account.protocol) return adds;
  return `${adds} If the server has only Chat Completions, use OpenCode or Pi, and an account with \`protocol: chat-completions\`.`;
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
