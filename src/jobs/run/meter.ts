import type { Charge, Meter } from "../../agents/contract.ts";
import type { Spender } from "../../engine/records/ledger.ts";
import { findReachedLimit } from "../../threads/issue/budgets.ts";
import type { BudgetLimit, Issue } from "../../threads/model/documents.ts";
import { countTokens, type Usage } from "../../threads/model/usage.ts";
import type { IssueJob } from "../job.ts";

function toUsage({ model: _model, price, ...tokens }: Charge): Usage {
  const usage = { ...tokens, unpriced: 0, subscription: 0 };
  if (typeof price === "string") return { ...usage, [price]: countTokens(usage) };
  return { ...usage, ...("dollars" in price ? price : { dollars: price.reported }) };
}

/** The final usage of a run or a side question, with estimates for requests whose end no worker saw. */
export async function finalizeUsage(
  { engine, issue: { key, payer } }: IssueJob,
  run: string,
): Promise<Usage | undefined> {
  await engine.ledger.chargeEstimates({ key, run, payer });
  return engine.ledger.readUsage(key, run);
}

/** Counts what one run or side question spends, and checks the current budgets before each request. */
export class RunMeter implements Meter {
  /** The budget that last refused a request. */
  reached?: BudgetLimit;
  private readonly spender: Spender;

  constructor(
    private readonly job: IssueJob,
    private readonly config: Issue["config"],
    spender: Omit<Spender, "key">,
  ) {
    this.spender = { ...spender, key: job.issue.key, payer: job.issue.payer };
  }

  async canSpend(priced: boolean): Promise<boolean> {
    const { engine, claim } = this.job;
    const { key, run } = this.spender;
    claim.lost.throwIfAborted();
    const [issue = this.job.issue, spending] = await Promise.all([
      engine.store.read(key),
      engine.ledger.spending(key, run),
    ]);
    const unit = priced ? "dollars" : "tokens";
    const limit =
      (await this.readPayerLimit(unit)) ??
      findReachedLimit({ ...issue, config: this.config }, spending, unit);
    if (!limit) return true;
    this.reached = limit;
    if (limit.scope === "day") await engine.ledger.noteStopped(key);
    return false;
  }

  async reserve(request: string, charge?: Charge) {
    await this.job.engine.ledger.setEstimate(this.spender, request, charge && toUsage(charge));
  }

  async record(charge: Charge, request?: string) {
    await this.job.engine.ledger.add(this.spender, toUsage(charge), request);
  }

  private async readPayerLimit(unit: BudgetLimit["unit"]): Promise<BudgetLimit | undefined> {
    const { engine } = this.job;
    const { payer } = this.job.issue;
    const issue = payer && (await engine.store.read(payer));
    if (!issue) return undefined;
    const spending = await engine.ledger.spending(payer);
    const limit = findReachedLimit(issue, { issue: spending.issue, dayLimit: {} }, unit);
    return limit && { ...limit, of: payer.name };
  }
}
