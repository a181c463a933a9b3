import { appendFile, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { AgentEvent, AgentRun, Harness, Outcome } from "../agents/contract.ts";
import type { Agent, Conversation } from "../threads/documents.ts";
import { budgetOf } from "../threads/state.ts";
import { budgetSpent, unknownHarness } from "../threads/wording/notices.ts";
import type { Worktree } from "../worktrees/contract.ts";
import { type Briefing, NOTES } from "./briefing.ts";
import { type Job, Stuck, type Workshop } from "./job.ts";
import type { Rules, Site } from "./site.ts";

export interface TurnRequest {
  harness: Harness;
  agent: Agent;
  worktree: Worktree;
  briefing: Briefing;
  /** Said after the briefing. */
  note?: string;
  conversation?: Conversation;
  fork: boolean;
  budget: number;
  signal: AbortSignal;
  /** `note` tells the agent something without interrupting it. */
  onStart?(run: AgentRun, message: string, note: (text: string) => Promise<void>): void;
  onEvent?(this: void, event: AgentEvent): void;
}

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

export function budgetFor({ issue }: Job, { config }: Rules): number {
  const budget = budgetOf(issue, config.budget);
  if (budget <= 0) throw new Stuck(budgetSpent(config.budget.issue), { state: "needs-you" });
  return budget;
}

/** One turn of an agent. It goes on from the harness's own conversation where it can, and from a hand-off otherwise. */
export async function takeTurn({ job, workshop }: Site, request: TurnRequest): Promise<Outcome> {
  const { harness, agent, worktree, briefing, conversation, signal, onEvent = () => {} } = request;
  const { sandbox, limits } = workshop;
  const context = { source: await mkdtemp(join(tmpdir(), "coppice-context-")), target: "/coppice/context" };
  const start = (told: string, from?: Conversation) => {
    const message = request.note ? `${told}\n\n${request.note}` : told;
    const run = harness.start({
      sandbox,
      place: { ...worktree.place, mounts: [...worktree.place.mounts, context] },
      conversationFolder: worktree.conversationFolder,
      message,
      conversation: from,
      fork: from && request.fork,
      model: agent.model,
      budget: request.budget,
      limits: { time: limits.run, silence: limits.silence, output: limits.output },
      signal,
      onEvent,
    });
    request.onStart?.(run, message, async (text) => {
      run.steer?.(text);
      await appendFile(join(context.source, NOTES), `${text}\n`);
    });
    return run.outcome;
  };

  try {
    for (const [name, text] of briefing.files) await writeFile(join(context.source, name), text);
    if (harness.resumes && conversation?.harness === agent.harness) {
      const saved = await job.engine
        .archive(job.issue.key, conversation.thread)
        .conversation(conversation.run);
      if (saved) {
        await worktree.unpackConversation(saved);
        const outcome = await start(briefing.next(sandbox.pathOf(context)), conversation);
        if (outcome.result.kind !== "conversation-lost") return outcome;
      }
    }
    return await start(briefing.whole(sandbox.pathOf(context)));
  } finally {
    await rm(context.source, { recursive: true, force: true });
  }
}
