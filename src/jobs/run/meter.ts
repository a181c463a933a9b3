import type { Charge, Meter } from "../../agents/contract.ts";
import type { Spender } from "../../engine/records/ledger.ts";
import { printableLine } from "../../text/printable.ts";
import { truncate } from "../../text/words.ts";
import { findReachedLimit } from "../../threads/issue/budgets.ts";
import type { BudgetLimit, Issue } from "../../threads/model/documents.ts";
import { countTokens, type Usage } from "../../threads/model/usage.ts";
import type { IssueJob } from "../job.ts";

const MAX_MODEL_LENGTH = 100;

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

/** The same for a run, with the model that did most of its work. */
export async function finalizeRun(job: IssueJob, run: string): Promise<{ usage?: Usage; model?: string }> {
  const usage = await finalizeUsage(job, run);
  return { usage, model: await job.engine.ledger.readModel(job.issue.key, run) };
}

/** Counts what one run or side question spends, and checks the current budgets before each request. */
export class RunMeter implements Meter {
  /** The budget that last refused a request. */
  reached?: BudgetLimit;
  private readonly spender: Spender;
  private isBudgetNoted = false;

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
    await this.noteBudget();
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
    await this.job.engine.ledger.setEstimate(this.getSpender(charge), request, charge && toUsage(charge));
  }

  async record(charge: Charge, request?: string) {
    await this.job.engine.ledger.add(this.getSpender(charge), toUsage(charge), request);
  }

  /** A harness that reports its own cost does not say which model it was for. */
  private getSpender(charge: Charge | undefined): Spender {
    if (!charge || (typeof charge.price === "object" && "reported" in charge.price)) return this.spender;
    return { ...this.spender, model: truncate(printableLine(charge.model), MAX_MODEL_LENGTH) || undefined };
  }

  /** Only once, so that a long run does not put back budgets that the config has since replaced. */
  private async noteBudget(): Promise<void> {
    if (this.isBudgetNoted) return;
    await this.job.engine.ledger.noteBudget(this.spender.key.repo, this.config.budget);
    this.isBudgetNoted = true;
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
