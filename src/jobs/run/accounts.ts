import type { Harness } from "../../agents/contract.ts";
import { parseAgentChoice } from "../../config/schema/harnesses.ts";
import type { Agent, Issue } from "../../threads/model/documents.ts";
import type { UsageLimited } from "../../threads/model/inputs.ts";
import { unknownHarness } from "../../threads/wording/notices.ts";
import { type IssueJob, NeedsHumanError, type WorkerContext } from "../job.ts";
import type { RunMeter } from "./meter.ts";

/** The wait at a usage limit: when the provider names no reset time, and the bounds when it does. */
const LIMIT_WAIT_MS = { unknown: 15 * 60_000, min: 5000, max: 32 * 24 * 3600_000 };

/** Undefined if only another worker has the harness. */
export async function findHarness(
  { engine }: IssueJob,
  { harnesses }: WorkerContext,
  { harness }: Agent,
): Promise<Harness | undefined> {
  if (harnesses.has(harness)) return harnesses.get(harness);
  const available = await engine.registry.harnesses();
  if (available.includes(harness)) return undefined;
  throw new NeedsHumanError(unknownHarness(harness, available));
}

/** Whether the budgets allow a run to start. Once it has started, the model proxy enforces them. */
export function isWithinBudget(harness: Harness, { model }: Agent, meter: RunMeter): Promise<boolean> {
  const signIn = harness.signIn(model);
  if ("problem" in signIn) throw new NeedsHumanError(signIn.problem);
  return meter.canSpend(signIn.kind !== "subscription");
}

/** The usage limits of a job's agents. Providers set them by account and by model. */
export class Accounts {
  constructor(
    private readonly job: IssueJob,
    private readonly worker: WorkerContext,
    private readonly config: Issue["config"],
  ) {}

  /** If the agent is at a usage limit: until when, and any fallback. */
  async readLimit(agent: Agent): Promise<UsageLimited | undefined> {
    const until = await this.readResetTime(agent);
    if (until === undefined) return undefined;
    return this.storeLimit(agent, until, await this.job.engine.usageLimits.said(this.getLimitKeys(agent)[0]));
  }

  /** Tells all workers of a limit that the provider has reported. */
  async recordLimit(
    agent: Agent,
    { resetsAt, said }: { resetsAt?: number; said?: string },
  ): Promise<UsageLimited> {
    const now = await this.job.engine.now();
    const wait = resetsAt === undefined ? LIMIT_WAIT_MS.unknown : resetsAt - now;
    return this.storeLimit(agent, now + Math.min(LIMIT_WAIT_MS.max, Math.max(LIMIT_WAIT_MS.min, wait)), said);
  }

  clearLimit(agent: Agent): Promise<void> {
    return this.job.engine.usageLimits.clear(this.getLimitKeys(agent));
  }

  private async storeLimit(agent: Agent, own: number, said?: string): Promise<UsageLimited> {
    await this.job.engine.usageLimits.set(this.getLimitKeys(agent), own, said);
    const available = await this.job.services.harnessNames();
    let until = own;
    for (const fallback of this.config.fallback
      .map(parseAgentChoice)
      .filter(({ harness }) => available.includes(harness))) {
      const signIn = this.worker.harnesses.get(fallback.harness)?.signIn(fallback.model);
      if (signIn && "problem" in signIn) continue;
      const theirs = await this.readResetTime(fallback);
      if (theirs === undefined) return { until: own, harness: agent.harness, fallback, said };
      until = Math.min(until, theirs);
    }
    return { until, harness: agent.harness, said };
  }

  private readResetTime(agent: Agent): Promise<number | undefined> {
    return this.job.engine.usageLimits.until(this.getLimitKeys(agent)[0]);
  }

  /** The account's key comes first. A worker without the harness does not know the account, and uses the harness's key. */
  private getLimitKeys({ harness: name, model }: Agent): [string, ...string[]] {
    const harness = this.worker.harnesses.get(name);
    const signIn = harness?.signIn(model);
    const byHarness = `harness/${name}/${model ?? ""}`;
    if (!signIn || "problem" in signIn) return [byHarness];
    return [`account/${signIn.id}/${model ?? harness?.config.model ?? ""}`, byHarness];
  }
}
