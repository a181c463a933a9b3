import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { failed } from "../drivers/outcomes.ts";
import { MODEL_APIS } from "./account.ts";
import { type Bill, type Billing, openBill } from "./bill.ts";
import { classifyReply, isRequestSpecific, type RunFailure, toRunFailure } from "./failures.ts";
import type { PostResponse } from "./post.ts";
import { redactParts, redactWhole } from "./redact.ts";
import { readChunks } from "./reply.ts";
import { HOP_BY_HOP_HEADERS, type ModelRequest } from "./request.ts";
import { type FailedRequest, type SendSettings, sendWithRetry } from "./retry.ts";

export type ForwardSettings = SendSettings & Billing;

/** `failure` ends the run. `requestError` was passed on to the harness, and is the explanation if the run then fails. */
interface ForwardResult {
  failure?: RunFailure;
  requestError?: RunFailure;
}

const MAX_LOG_LENGTH = 4000;

/** Checks the budget, forwards and charges. A `failure` leaves `response` open. Rejects if the meter does. */
export async function forward(
  request: ModelRequest,
  response: ServerResponse,
  settings: ForwardSettings,
  signal: AbortSignal,
): Promise<ForwardResult> {
  const { account } = settings;
  const { model, paid } = request;

  async function relayReply(answer: PostResponse, secret: string, bill: Bill): Promise<ForwardResult> {
    let result: ForwardResult = {};
    let isComplete = true;
    try {
      response.writeHead(answer.status, filterHeaders(answer.headers, secret)).flushHeaders();
      for await (const { text, error, ...event } of readChunks(answer.body, MODEL_APIS[account.api])) {
        bill.counter.add(event);
        if (error) {
          const apiError = classifyReply(account, { ...error, headers: {} });
          const log = redactParts((text || JSON.stringify(error.body)).slice(0, MAX_LOG_LENGTH), secret);
          const failure = toRunFailure(account, { model, status: error.status, error: apiError, log });
          result =
            apiError.kind === "busy" || isRequestSpecific(apiError) ? { requestError: failure } : { failure };
          if (result.failure) break;
        }
        // A harness sends its next request when it sees the last event, so this request must be charged first.
        if (event.isLast) await bill.charge();
        response.write(result.requestError ? redactParts(text, secret) : redactWhole(text, secret));
      }
    } catch {
      isComplete = false;
      if (!signal.aborted) result = { requestError: { kind: "overloaded", cause: "its reply was cut off" } };
    }
    answer.body.destroy();
    await bill.charge();
    if (result.failure) return result;
    if (isComplete) response.end();
    else response.destroy();
    return result;
  }

  function relayError({ status, headers, text, error, credential }: FailedRequest): ForwardResult {
    const failure = toRunFailure(account, { model, status, error, log: text.slice(0, MAX_LOG_LENGTH) });
    // A failed token count does not end the run: harnesses manage without one, and many gateways offer none.
    if (paid && !isRequestSpecific(error)) return { failure };
    response.writeHead(status || 502, credential && filterHeaders(headers, credential.secret)).end(text);
    return paid ? { requestError: failure } : {};
  }

  const bill = await openBill(request, settings);
  if (!bill) return { failure: { kind: "over-budget" } };
  const sent = await sendWithRetry(request, bill, settings, signal);
  switch (sent.kind) {
    case "reply":
      return relayReply(sent.answer, sent.credential.secret, bill);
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
