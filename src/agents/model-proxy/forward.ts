import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { failed } from "../drivers/outcomes.ts";
import { type Bill, type Billing, openBill } from "./bill.ts";
import { classifyChunk, isRequestSpecific, type RequestProblem } from "./classify.ts";
import { type RunFailure, toRunFailure } from "./failures.ts";
import { redactParts, redactWhole } from "./redact.ts";
import { hasOutput } from "./reply.ts";
import { HOP_BY_HOP_HEADERS, type ModelRequest } from "./request.ts";
import { type FailedRequest, type Reply, type SendSettings, sendWithRetry } from "./retry.ts";

export type ForwardSettings = SendSettings & Billing;

/** `failure` ends the run. `requestError` was passed on to the harness, and is the explanation if the run then fails. */
interface ForwardResult {
  failure?: RunFailure;
  requestError?: RunFailure;
  /** The `requestError` is that the model refused. */
  isDeclined?: boolean;
}

const passOn = (requestError: RunFailure, { error }: RequestProblem): ForwardResult => ({
  requestError,
  isDeclined: error.kind === "declined",
});

/** Checks the budget, forwards and charges. A `failure` leaves `response` open. Rejects if the meter does. */
export async function forward(
  request: ModelRequest,
  response: ServerResponse,
  settings: ForwardSettings,
  signal: AbortSignal,
): Promise<ForwardResult> {
  const { account } = settings;
  const { model, paid } = request;

  async function relayReply({ answer, chunks, credential }: Reply, bill: Bill): Promise<ForwardResult> {
    const { secret } = credential;
    let result: ForwardResult = {};
    let isComplete = true;
    let hasWorked = false;
    let hasError = false;
    const closeBill = () => (hasError && !hasWorked ? bill.waive() : bill.charge());
    try {
      response.writeHead(answer.status, filterHeaders(answer.headers, secret)).flushHeaders();
      for await (const { text, ...event } of chunks) {
        bill.counter.add(event);
        hasWorked ||= hasOutput(event);
        // OpenAI reports one error in two events, of which the first says more.
        const problem = hasError ? undefined : classifyChunk(account, answer, event, secret);
        hasError ||= event.error !== undefined;
        if (problem) {
          const failure = toRunFailure(account, model, problem);
          const mayRecover = problem.error.kind === "busy" || isRequestSpecific(problem.error);
          result = mayRecover ? passOn(failure, problem) : { failure };
          if (result.failure) break;
        }
        // A harness sends its next request when it sees the last event, so this request must be charged first.
        if (event.isLast) await closeBill();
        response.write(hasError ? redactParts(text, secret) : redactWhole(text, secret));
      }
    } catch {
      isComplete = false;
      if (!signal.aborted) result.requestError ??= { kind: "overloaded", cause: "its reply was cut off" };
    }
    answer.body.destroy();
    await closeBill();
    if (result.failure) return result;
    if (isComplete) response.end();
    else response.destroy();
    return result;
  }

  function relayError(sent: FailedRequest): ForwardResult {
    const { status, headers, text, error, credential } = sent;
    const failure = toRunFailure(account, model, sent);
    // A failed token count does not end the run: harnesses manage without one, and many gateways offer none.
    if (paid && !isRequestSpecific(error)) return { failure };
    response
      .writeHead(status < 300 ? 502 : status, credential && filterHeaders(headers, credential.secret))
      .end(text);
    return paid ? passOn(failure, sent) : {};
  }

  const bill = await openBill(request, settings);
  if (!bill) return { failure: { kind: "over-budget" } };
  const sent = await sendWithRetry(request, bill, settings, signal);
  switch (sent.kind) {
    case "reply":
      return relayReply(sent, bill);
    case "failure":
      return relayError(sent);
    case "expired":
      return {
        failure: failed(`Coppice could not renew ${account.description}. ${account.refusalAdvice}`, sent.log),
      };
    case "abandoned":
      if (sent.delivered) await bill.charge();
      return {};
  }
}

function filterHeaders(headers: IncomingHttpHeaders, secret: string) {
  return Object.fromEntries(
    Object.entries(headers).filter(
      ([name, value]) =>
        !HOP_BY_HOP_HEADERS.test(name) &&
        name !== "set-cookie" &&
        redactParts(String(value), secret) === String(value),
    ),
  );
}
