import type { AgentEvent, DriverTurn } from "../../contract.ts";
import { getWorktreePath } from "../launch.ts";
import {
  getToolDetail,
  getToolName,
  getToolOutput,
  hasEnded,
  type ToolCall,
  type Update,
} from "./updates.ts";

type SubAgent = Omit<Extract<AgentEvent, { type: "child" }>, "type">;

/** Turns ACP updates into events. `child` is a sub-agent's id, and undefined for the main agent. */
export class EventMapper {
  /** The agent's last message. */
  summary = "";
  /** The agent's running total for the conversation, in dollars. */
  cost: number;
  readonly #messages = new Map<string | undefined, { id?: string | null; text: string }>();
  readonly #calls = new Map<string, { call: ToolCall; shown: boolean }>();
  readonly #subAgents = new Map<string, SubAgent["status"]>();
  #conversation?: string;

  constructor(private readonly turn: DriverTurn) {
    this.cost = turn.conversation?.reportedCost ?? 0;
  }

  begin(conversation: string): void {
    this.#conversation = conversation;
    this.#emitConversation();
  }

  onUpdate(update: Update, child?: string): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        return this.#addText(update.content.text ?? "", update.messageId, child);
      case "agent_thought_chunk":
        return;
      case "tool_call":
      case "tool_call_update":
        return this.#trackCall(update, child);
      case "usage_update":
        if (child === undefined && update.cost?.currency === "USD") this.#charge(update.cost.amount);
        return;
      case "notice": {
        const text = [update.title, update.description].filter(Boolean).join(": ");
        return this.turn.onEvent({ type: "notice", text });
      }
      case "subagent_update": {
        const { sessionId: id, title, state } = update;
        const ended = (state?.stopReason ?? "end_turn") === "end_turn" ? "done" : "failed";
        const status = state?.state === "idle" ? ended : "running";
        if (state || !this.#subAgents.has(id)) this.updateSubAgent({ id, status, name: title ?? undefined });
      }
    }
  }

  updateSubAgent(subAgent: SubAgent): void {
    if (this.#subAgents.get(subAgent.id) === subAgent.status) return;
    this.#subAgents.set(subAgent.id, subAgent.status);
    this.endMessage(subAgent.id);
    this.turn.onEvent({ type: "child", ...subAgent });
  }

  get openCalls(): ToolCall[] {
    return [...this.#calls.values()].map(({ call }) => call);
  }

  /** Merges an update with the earlier updates of the same call. */
  mergeCall(update: ToolCall): ToolCall {
    const changes = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    const previous = this.#calls.get(update.toolCallId)?.call;
    return { ...previous, ...Object.fromEntries(changes), toolCallId: update.toolCallId };
  }

  endMessage(child?: string): void {
    const text = this.#messages.get(child)?.text.trim();
    this.#messages.delete(child);
    if (!text) return;
    if (child === undefined) this.summary = text;
    this.turn.onEvent({ type: "text", text, child });
  }

  /** A sub-agent does not outlive the process. */
  end(): void {
    this.endMessage();
    for (const [id, status] of this.#subAgents)
      if (status === "running") this.updateSubAgent({ id, status: "failed" });
  }

  #addText(text: string, id: string | null | undefined, child?: string): void {
    if (id && id !== this.#messages.get(child)?.id) this.endMessage(child);
    const current = this.#messages.get(child) ?? { id, text: "" };
    this.#messages.set(child, { ...current, text: current.text + text });
  }

  /** A call is shown once it is no longer pending, since until then its input may still be arriving. */
  #trackCall(update: ToolCall, child?: string): void {
    const call = this.mergeCall(update);
    const previous = this.#calls.get(call.toolCallId);
    if (!previous) this.endMessage(child);
    const shown = previous?.shown || (call.status ?? "pending") !== "pending";
    const ended = hasEnded(call);
    const { onEvent, activity } = this.turn;
    // Some agents leave a call pending while it runs.
    if (ended) activity.endTool(call.toolCallId);
    else activity.startTool(call.toolCallId);
    if (shown && !previous?.shown) {
      const started = ended && previous ? { ...call, ...previous.call } : call;
      const detail = getToolDetail(started, getWorktreePath(this.turn));
      onEvent({ type: "tool", name: getToolName(call), detail, child });
    }
    if (!ended) return void this.#calls.set(call.toolCallId, { call, shown });
    this.#calls.delete(call.toolCallId);
    onEvent({ type: "tool-result", text: getToolOutput(call), failed: call.status === "failed", child });
  }

  /** A lower total means that the agent restarted its count from zero. */
  #charge(total: number): void {
    if (total === this.cost) return;
    const dollars = total >= this.cost ? total - this.cost : total;
    this.cost = total;
    if (dollars > 0) this.turn.onCost(dollars);
    this.#emitConversation();
  }

  #emitConversation(): void {
    const id = this.#conversation;
    if (id !== undefined) this.turn.onEvent({ type: "conversation", id, reportedCost: this.cost });
  }
}
