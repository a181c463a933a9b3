import { randomUUID } from "node:crypto";
import type { Price } from "../../config/schema/harnesses.ts";
import type { Charge, Meter } from "../contract.ts";
import type { Account } from "./account.ts";
import { rateOf } from "./prices.ts";
import type { ModelRequest } from "./request.ts";
import { Tally } from "./token-counter.ts";

export interface Billing {
  account: Account;
  meter: Meter;
  prices: Record<string, Price>;
}

/** The charge of one request. Each of these rejects if the meter does. */
export interface Bill {
  tally: Tally;
  /** Before each try. From then on the request counts by its size, whatever becomes of this worker. */
  open(): Promise<void>;
  /** After a try that has cost nothing. */
  cancel(): Promise<void>;
  /** It is recorded once, however often it is settled. */
  settle(): Promise<void>;
}

const nothing = async () => {};

/** No bill when a budget refuses the request. */
export async function admit(
  { model, body, paid }: ModelRequest,
  { account, meter, prices }: Billing,
): Promise<Bill | undefined> {
  const tally = new Tally(body);
  if (!paid) return { tally, open: nothing, cancel: nothing, settle: nothing };
  const rate = account.kind === "key" ? await rateOf(model, account.api, prices) : undefined;
  if (!(await meter.admit(rate !== undefined))) return undefined;

  function charge(): Charge {
    const { usage } = tally;
    const { input, output, cacheRead, cacheWrite } = usage;
    const inTokens = account.kind === "key" ? "unpriced" : "subscription";
    return { model, input, output, cacheRead, cacheWrite, price: rate ? { dollars: rate(usage) } : inTokens };
  }
  const id = randomUUID();
  let recorded: Promise<void> | undefined;
  return {
    tally,
    open: () => meter.foresee(id, charge()),
    cancel: () => meter.foresee(id),
    settle: () => (recorded ??= meter.record(charge(), id)),
  };
}
