import type { Charge, Meter } from "../../agents/contract.ts";
import type { Spender } from "../../engine/records/ledger.ts";
import { reachedLimit } from "../../threads/issue/budgets.ts";
import type { Issue, Limit } from "../../threads/model/documents.ts";
import { tokensOf, type Usage } from "../../threads/model/usage.ts";
import type { Job } from "../job.ts";

function usageOf({ model: _model, price, ...tokens }: Charge): Usage {
  const usage = { ...tokens, unpriced: 0, subscription: 0 };
  if (typeof price === "string") return { ...usage, [price]: tokensOf(usage) };
  return { ...usage, dollars: "dollars" in price ? price.dollars : price.reported };
}

/** What a run or a side question has used, once it is over. That includes what no worker saw the end of. */
export async function finalUsageOf(
  { engine, issue: { key, payer } }: Job,
  run: string,
): Promise<Usage | undefined> {
  await engine.ledger.chargeForeseen({ key, run, payer });
  return engine.ledger.usageOf(key, run);
}

/** Counts what one run or side question spends, and holds it to the budgets as they stand at each request. */
export class RunMeter implements Meter {
  /** The budget that last refused a request. */
  reached?: Limit;
  private readonly spender: Spender;

  constructor(
    private readonly job: Job,
    private readonly config: Issue["config"],
    spender: Omit<Spender, "key">,
  ) {
    this.spender = { ...spender, key: job.issue.key, payer: job.issue.payer };
  }

  async admit(priced: boolean): Promise<boolean> {
    const { engine, task } = this.job;
    const { key, run } = this.spender;
    task.lost.throwIfAborted();
    const [issue = this.job.issue, spending] = await Promise.all([
      engine.store.read(key),
      engine.ledger.spending(key, run),
    ]);
    const unit = priced ? "dollars" : "tokens";
    const limit =
      (await this.limitOfPayer(unit)) ?? reachedLimit({ ...issue, config: this.config }, spending, unit);
    if (!limit) return true;
    this.reached = limit;
    if (limit.scope === "day") await engine.ledger.noteStopped(key);
    return false;
  }

  async foresee(request: string, charge?: Charge): Promise<void> {
    await this.job.engine.ledger.foresee(this.spender, request, charge && usageOf(charge));
  }

  async record(charge: Charge, request?: string): Promise<void> {
    await this.job.engine.ledger.add(this.spender, usageOf(charge), request);
  }

  private async limitOfPayer(unit: Limit["unit"]): Promise<Limit | undefined> {
    const {
      engine,
      issue: { payer },
    } = this.job;
    const issue = payer && (await engine.store.read(payer));
    if (!issue) return undefined;
    const limit = reachedLimit(
      issue,
      { issue: (await engine.ledger.spending(payer)).issue, dayLimit: {} },
      unit,
    );
    return limit && { ...limit, of: payer.name };
  }
}
