import { randomUUID } from "node:crypto";
import type { Price } from "../../config/schema/harnesses.ts";
import type { Charge, Meter, Tokens } from "../contract.ts";
import type { Account } from "./account.ts";
import { mapTokens, type Usage } from "./apis/api.ts";
import { findRate, isSameModel } from "./prices.ts";
import type { ModelRequest } from "./request.ts";
import { TokenCounter } from "./token-counter.ts";

export interface Billing {
  account: Account;
  meter: Meter;
  prices: Record<string, Price>;
}

/** The charge for one request. Each method rejects if the meter does. */
export interface Bill {
  counter: TokenCounter;
  /** Call before each try. It stores an estimate, which is charged if this worker dies. */
  reserve(): Promise<void>;
  /** Call after a try that cost nothing. */
  cancel(): Promise<void>;
  /** Records the charge once, however often it is called. */
  charge(): Promise<void>;
  /** Closes the bill with no charge, for a reply that turned the request away. */
  waive(): Promise<void>;
}

const noop = async () => {};

/** Undefined if a budget refuses the request. */
export async function openBill(
  { model, body, paid }: ModelRequest,
  { account, meter, prices }: Billing,
): Promise<Bill | undefined> {
  const counter = new TokenCounter(body);
  if (!paid) return { counter, reserve: noop, cancel: noop, charge: noop, waive: noop };
  const lookUp = (name: string) => findRate(name, account.api, prices);
  const isPriced = account.kind === "key" && (await lookUp(model)) !== undefined;
  if (!(await meter.canSpend(isPriced))) return undefined;

  async function getCharge(): Promise<Charge> {
    const { usage } = counter;
    const price = account.kind === "key" ? await priceParts(usage, model, lookUp) : "subscription";
    return { model, ...mapTokens((field) => usage[field]), price };
  }
  const id = randomUUID();
  let recorded: Promise<void> | undefined;
  return {
    counter,
    reserve: async () => meter.reserve(id, await getCharge()),
    cancel: () => meter.reserve(id),
    charge: () => (recorded ??= getCharge().then((charge) => meter.record(charge, id))),
    waive: () => (recorded ??= meter.reserve(id)),
  };
}

/**
 * Each call has its own model's price, and its own size decides whether its prompt is long. One whose model has no price
 * costs what the requested model does, so that the budget which was checked for the request still holds it.
 */
async function priceParts(
  { parts = [], ...whole }: Usage,
  model: string,
  lookUp: (model: string) => ReturnType<typeof findRate>,
): Promise<Charge["price"]> {
  const requested = await lookUp(model);
  const rest = mapTokens((field) =>
    parts.reduce((left, part) => Math.max(0, left - part[field]), whole[field]),
  );
  let dollars = requested?.({ ...whole, ...rest });
  let unpriced = requested ? 0 : countTokens(rest);
  for (const { model: own = model, longCacheWrite = whole.longCacheWrite, ...tokens } of parts) {
    // The operator may have set a price for the requested name, which a reply gives as its maker does, with a date.
    const rate = (isSameModel(own, model) ? undefined : await lookUp(own)) ?? requested;
    if (rate) dollars = (dollars ?? 0) + rate({ ...tokens, longCacheWrite });
    else unpriced += countTokens(tokens);
  }
  if (dollars === undefined) return "unpriced";
  return unpriced > 0 ? { dollars, unpriced } : { dollars };
}

const countTokens = ({ input, output, cacheRead, cacheWrite }: Tokens) =>
  input + output + cacheRead + cacheWrite;
