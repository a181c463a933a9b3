import type { Harness } from "../../agents/contract.ts";
import { agentOf } from "../../config/schema/harnesses.ts";
import type { Agent, Issue } from "../../threads/model/documents.ts";
import type { Limited } from "../../threads/model/inputs.ts";
import { unknownHarness } from "../../threads/wording/notices.ts";
import { type Job, Stuck, type Workshop } from "../job.ts";
import type { RunMeter } from "./meter.ts";

/** How long to wait when an account is at its usage limit and does not say until when, and at the least and most. */
const LIMIT_WAIT = { unknown: 15 * 60_000, least: 5000, most: 32 * 24 * 3600_000 };

/** Nothing when only another worker has the harness. */
export async function harnessFor(
  { engine }: Job,
  { harnesses }: Workshop,
  { harness }: Agent,
): Promise<Harness | undefined> {
  if (harnesses.has(harness)) return harnesses.get(harness);
  const offer = await engine.roster.harnesses();
  if (offer.includes(harness)) return undefined;
  throw new Stuck(unknownHarness(harness, offer));
}

/** Whether the budgets leave anything for a run. One that they stop later is stopped by the proxy. */
export function withinBudget(harness: Harness, { model }: Agent, meter: RunMeter): Promise<boolean> {
  const signIn = harness.signIn(model);
  if ("problem" in signIn) throw new Stuck(signIn.problem);
  return meter.admit(signIn.kind !== "subscription");
}

/** The usage limits of a job's agents. Providers set them by account and by model. */
export class Accounts {
  constructor(
    private readonly job: Job,
    private readonly workshop: Workshop,
    private readonly config: Issue["config"],
  ) {}

  /** What to do about the agent's usage limit, if it is at one. */
  async limitOf(agent: Agent): Promise<Limited | undefined> {
    const until = await this.until(agent);
    return until === undefined ? undefined : this.limited(agent, until);
  }

  /** Tells all workers of a limit that the provider has reported. */
  async reached(agent: Agent, resetsAt: number | undefined): Promise<Limited> {
    const now = await this.job.engine.now();
    const wait = resetsAt === undefined ? LIMIT_WAIT.unknown : resetsAt - now;
    return this.limited(agent, now + Math.min(LIMIT_WAIT.most, Math.max(LIMIT_WAIT.least, wait)));
  }

  lift(agent: Agent): Promise<void> {
    return this.job.engine.usageLimits.lift(this.namesOf(agent));
  }

  private async limited(agent: Agent, own: number): Promise<Limited> {
    const { engine } = this.job;
    await engine.usageLimits.set(this.namesOf(agent), own);
    const offer = await this.job.services.offer();
    let until = own;
    for (const fallback of this.config.fallback
      .map(agentOf)
      .filter(({ harness }) => offer.includes(harness))) {
      const signIn = this.workshop.harnesses.get(fallback.harness)?.signIn(fallback.model);
      if (signIn && "problem" in signIn) continue;
      const theirs = await this.until(fallback);
      if (theirs === undefined) return { until, harness: agent.harness, fallback };
      until = Math.min(until, theirs);
    }
    return { until, harness: agent.harness };
  }

  private until(agent: Agent): Promise<number | undefined> {
    return this.job.engine.usageLimits.until(this.namesOf(agent)[0]);
  }

  /** The account's name comes first. A worker that lacks the harness knows the limit only by the harness's. */
  private namesOf({ harness: name, model }: Agent): [string, ...string[]] {
    const harness = this.workshop.harnesses.get(name);
    const signIn = harness?.signIn(model);
    const byHarness = `harness/${name}/${model ?? ""}`;
    if (!signIn || "problem" in signIn) return [byHarness];
    return [`account/${signIn.id}/${model ?? harness?.config.model ?? ""}`, byHarness];
  }
}
