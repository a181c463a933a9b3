import { randomUUID } from "node:crypto";
import type { Price } from "../../config/schema/harnesses.ts";
import type { Charge, Meter } from "../contract.ts";
import type { Account } from "./account.ts";
import { findRate } from "./prices.ts";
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
  const rate = account.kind === "key" ? await findRate(model, account.api, prices) : undefined;
  if (!(await meter.canSpend(rate !== undefined))) return undefined;

  function getCharge(): Charge {
    const { usage } = counter;
    const { input, output, cacheRead, cacheWrite } = usage;
    const noPrice = account.kind === "key" ? "unpriced" : "subscription";
    return { model, input, output, cacheRead, cacheWrite, price: rate ? { dollars: rate(usage) } : noPrice };
  }
  const id = randomUUID();
  let recorded: Promise<void> | undefined;
  return {
    counter,
    reserve: () => meter.reserve(id, getCharge()),
    cancel: () => meter.reserve(id),
    charge: () => (recorded ??= meter.record(getCharge(), id)),
    waive: () => (recorded ??= meter.reserve(id)),
  };
}
