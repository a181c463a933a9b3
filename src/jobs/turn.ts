import { appendFile, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { AgentEvent, AgentRun, Harness, Meter, Outcome, Turn } from "../agents/contract.ts";
import { serveTools, type Tool, TOOLS_COMMAND } from "../agents/tools/server.ts";
import { withoutAccount } from "../config/harnesses.ts";
import type { Agent, Conversation } from "../threads/documents.ts";
import type { Worktree } from "../worktrees/contract.ts";
import { type Briefing, NOTES } from "./briefing.ts";
import type { Rules, Site } from "./site.ts";

export interface TurnRequest {
  harness: Harness;
  agent: Agent;
  rules: Rules;
  worktree: Worktree;
  briefing: Briefing;
  /** Said after the briefing. */
  note?: string;
  conversation?: Conversation;
  fork: boolean;
  meter: Meter;
  tools?: Tool[];
  /** Used if the repository or the operator wants permission to be asked. */
  permit: NonNullable<Turn["permit"]>;
  signal: AbortSignal;
  /** `note` tells the agent something without interrupting it. */
  onStart?(run: AgentRun, message: string, note: (text: string) => Promise<void>): void;
  onEvent?(this: void, event: AgentEvent): void;
}

/** One turn of an agent. It goes on from the harness's own conversation where it can, and from a hand-off otherwise. */
export async function takeTurn({ job, workshop }: Site, request: TurnRequest): Promise<Outcome> {
  const { harness, agent, worktree, briefing, conversation, tools, signal, onEvent = () => {} } = request;
  const { sandbox, limits } = workshop;
  const context = { source: await mkdtemp(join(tmpdir(), "coppice-context-")), target: "/coppice/context" };
  const folder = sandbox.pathOf(context);
  const own = { command: [join(folder, TOOLS_COMMAND), "--mcp"], env: {}, mounts: [], hosts: [] };
  const asks = [request.rules.config, harness.config].some(({ permissions }) => permissions === "ask");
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
      meter: request.meter,
      mcp: harness.driver.abilities.mcp ? { ...workshop.mcp, ...(tools && { coppice: own }) } : {},
      permit: asks ? request.permit : undefined,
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

  let server: Awaited<ReturnType<typeof serveTools>> | undefined;
  try {
    for (const [name, text] of briefing.files) await writeFile(join(context.source, name), text);
    server = tools && (await serveTools(context.source, tools));
    const native = harness.driver.abilities[request.fork ? "fork" : "resume"] !== "hand-off";
    if (native && conversation && withoutAccount(conversation.harness) === withoutAccount(agent.harness)) {
      const saved = await job.engine
        .archive(job.issue.key, conversation.thread)
        .conversation(conversation.run);
      if (saved) {
        await worktree.unpackConversation(saved);
        const outcome = await start(briefing.next(folder), conversation);
        if (outcome.result.kind !== "conversation-lost") return outcome;
      }
    }
    return await start(briefing.whole(folder));
  } finally {
    await server?.close();
    await rm(context.source, { recursive: true, force: true });
  }
}
