import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { MODEL_APIS } from "./account.ts";
import { openBill, type Bill, type Billing } from "./bill.ts";
import { redactParts, redactWhole } from "./redact.ts";
import { readChunks } from "./reply.ts";
import { type ModelRequest, HOP_BY_HOP_HEADERS } from "./request.ts";
import { type FailedRequest, sendWithRetry, type SendSettings, type SendResult } from "./retry.ts";
import { isRequestSpecific, loginFailure, classifyReply, type RunFailure, toRunFailure } from "./failures.ts";

export type ForwardSettings = SendSettings & Billing;

/** `verdict` ends the run. `setback` was left to the harness, and explains its failure if it fails. */
export interface ForwardResult {
  failure?: RunFailure;
  requestError?: RunFailure;
}

const MAX_LOG_LENGTH = 4000;

/** Admits a request, sends it on, and charges for it. With a verdict, `response` is left open. It rejects if the meter does. */
export async function forward(
  request: ModelRequest,
  response: ServerResponse,
  terms: ForwardSettings,
  signal: AbortSignal,
): Promise<ForwardResult> {
  const bill = await openBill(request, terms);
  if (!bill) return { failure: { kind: "over-budget" } };
  const sent = await sendWithRetry(request, bill, terms, signal);
  switch (sent.kind) {
    case "reply":
      return relayReply(sent, request, response, bill, terms, signal);
    case "failure":
      return relayError(sent, request, response, terms);
    case "lapsed":
      return { failure: loginFailure(terms.account, sent.log) };
    case "abandoned":
      if (sent.delivered) await bill.charge();
      return {};
  }
}

async function relayReply(
  { answer, credential: { secret } }: Extract<SendResult, { kind: "reply" }>,
  { model }: ModelRequest,
  response: ServerResponse,
  bill: Bill,
  { account }: ForwardSettings,
  signal: AbortSignal,
): Promise<ForwardResult> {
  let exchanged: ForwardResult = {};
  let whole = true;
  try {
    response.writeHead(answer.status, filterHeaders(answer.headers, secret)).flushHeaders();
    for await (const { text, error, ...reading } of readChunks(answer.body, MODEL_APIS[account.api])) {
      bill.counter.add(reading);
      if (error) {
        const trouble = classifyReply(account, { ...error, headers: {} });
        const log = redactParts((text || JSON.stringify(error.body)).slice(0, MAX_LOG_LENGTH), secret);
        const verdict = toRunFailure(account, { model, status: error.status, error: trouble, log });
        exchanged =
          trouble.kind === "busy" || isRequestSpecific(trouble)
            ? { requestError: verdict }
            : { failure: verdict };
        if (exchanged.failure) break;
      }
      // A harness sends its next request on seeing the last event, and the meter must know of this one by then.
      if (reading.isLast) await bill.charge();
      const failed = error !== undefined || exchanged.requestError !== undefined;
      response.write(failed ? redactParts(text, secret) : redactWhole(text, secret));
    }
  } catch {
    whole = false;
    if (!signal.aborted) exchanged = { requestError: { kind: "overloaded", cause: "its reply was cut off" } };
  }
  answer.body.destroy();
  await bill.charge();
  if (exchanged.failure) return exchanged;
  if (whole) response.end();
  else response.destroy();
  return exchanged;
}

function relayError(
  failure: FailedRequest,
  { model, paid }: ModelRequest,
  response: ServerResponse,
  { account }: ForwardSettings,
): ForwardResult {
  const { status, headers, text, error: trouble, credential } = failure;
  const verdict = toRunFailure(account, {
    model,
    status,
    error: trouble,
    log: text.slice(0, MAX_LOG_LENGTH),
  });
  // A harness does without a count of tokens, and many gateways give none.
  if (paid && !isRequestSpecific(trouble)) return { failure: verdict };
  response.writeHead(status || 502, credential && filterHeaders(headers, credential.secret)).end(text);
  return paid ? { requestError: verdict } : {};
}

function filterHeaders(headers: IncomingHttpHeaders, secret: string): OutgoingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headers).filter(
      ([name, value]) =>
        !HOP_BY_HOP_HEADERS.test(name) &&
        name !== "set-cookie" &&
        redactParts(String(value), secret) === String(value),
    ),
  );
}
