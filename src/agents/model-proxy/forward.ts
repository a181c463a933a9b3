import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { MODEL_APIS } from "./account.ts";
import { admit, type Bill, type Billing } from "./bill.ts";
import { concealParts, concealWhole } from "./redact.ts";
import { piecesOf } from "./reply.ts";
import { type ModelRequest, OF_CONNECTION } from "./request.ts";
import { type Failure, send, type Sender, type Sent } from "./retry.ts";
import { isOfOneRequest, lapsed, troubleOf, type Verdict, verdictOf } from "./failures.ts";

export type Terms = Sender & Billing;

/** `verdict` ends the run. `setback` was left to the harness, and explains its failure if it fails. */
export interface Exchanged {
  verdict?: Verdict;
  setback?: Verdict;
}

const LONGEST_LOG = 4000;

/** Admits a request, sends it on, and charges for it. With a verdict, `response` is left open. It rejects if the meter does. */
export async function exchange(
  request: ModelRequest,
  response: ServerResponse,
  terms: Terms,
  signal: AbortSignal,
): Promise<Exchanged> {
  const bill = await admit(request, terms);
  if (!bill) return { verdict: { kind: "over-budget" } };
  const sent = await send(request, bill, terms, signal);
  switch (sent.kind) {
    case "reply":
      return relay(sent, request, response, bill, terms, signal);
    case "failure":
      return fail(sent, request, response, terms);
    case "lapsed":
      return { verdict: lapsed(terms.account, sent.log) };
    case "abandoned":
      if (sent.delivered) await bill.settle();
      return {};
  }
}

async function relay(
  { answer, credential: { secret } }: Extract<Sent, { kind: "reply" }>,
  { model }: ModelRequest,
  response: ServerResponse,
  bill: Bill,
  { account }: Terms,
  signal: AbortSignal,
): Promise<Exchanged> {
  let exchanged: Exchanged = {};
  let whole = true;
  try {
    response.writeHead(answer.status, passable(answer.headers, secret)).flushHeaders();
    for await (const { text, error, ...reading } of piecesOf(answer.body, MODEL_APIS[account.api])) {
      bill.tally.add(reading);
      if (error) {
        const trouble = troubleOf(account, { ...error, headers: {} });
        const log = concealParts((text || JSON.stringify(error.body)).slice(0, LONGEST_LOG), secret);
        const verdict = verdictOf(account, { model, status: error.status, trouble, log });
        exchanged = trouble.kind === "busy" || isOfOneRequest(trouble) ? { setback: verdict } : { verdict };
        if (exchanged.verdict) break;
      }
      // A harness sends its next request on seeing the last event, and the meter must know of this one by then.
      if (reading.last) await bill.settle();
      const failed = error !== undefined || exchanged.setback !== undefined;
      response.write(failed ? concealParts(text, secret) : concealWhole(text, secret));
    }
  } catch {
    whole = false;
    if (!signal.aborted) exchanged = { setback: { kind: "overloaded", cause: "its reply was cut off" } };
  }
  answer.body.destroy();
  await bill.settle();
  if (exchanged.verdict) return exchanged;
  if (whole) response.end();
  else response.destroy();
  return exchanged;
}

function fail(
  failure: Failure,
  { model, paid }: ModelRequest,
  response: ServerResponse,
  { account }: Terms,
): Exchanged {
  const { status, headers, text, trouble, credential } = failure;
  const verdict = verdictOf(account, { model, status, trouble, log: text.slice(0, LONGEST_LOG) });
  // A harness does without a count of tokens, and many gateways give none.
  if (paid && !isOfOneRequest(trouble)) return { verdict };
  response.writeHead(status || 502, credential && passable(headers, credential.secret)).end(text);
  return paid ? { setback: verdict } : {};
}

function passable(headers: IncomingHttpHeaders, secret: string): OutgoingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headers).filter(
      ([name, value]) =>
        !OF_CONNECTION.test(name) &&
        name !== "set-cookie" &&
        concealParts(String(value), secret) === String(value),
    ),
  );
}
