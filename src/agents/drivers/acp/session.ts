import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import type {
  ClientContext,
  RequestPermissionRequest,
  SessionNotification,
  StopReason,
} from "@agentclientprotocol/sdk/unstable";
import type { DriverTurn, Permission } from "../../contract.ts";
import { getWorktreePath } from "../launch.ts";
import type { MessageQueue } from "../steering.ts";
import type { Dialect } from "./dialect.ts";
import type { EventMapper } from "./event-mapper.ts";
import { needsNoPermission, selectOption } from "./permission.ts";
import { getToolDetail, getToolName, hasEnded, toolCallSchema, updateSchema } from "./updates.ts";

interface OpenPrompt {
  cancel(): void;
  cancelled: boolean;
  /** An agent that is cancelled before its reply starts may forget the prompt. */
  replyStarted: boolean;
  /** Tool calls that have not ended. Steering waits for them, so that it leaves no command half done. */
  calls: Set<string>;
}

/** The prompts of one run. ACP cannot add to a running prompt, so steering cancels it and sends another. */
export class Session {
  /** Unanswered permission requests, each with the id of its tool call. */
  readonly #pendingPermissions = new Map<AbortController, string>();
  #sessionId?: string;
  #prompt?: OpenPrompt;

  constructor(
    private readonly turn: DriverTurn,
    private readonly queue: MessageQueue,
    private readonly mapper: EventMapper,
    private readonly dialect: Dialect,
  ) {
    queue.onAdd = () => this.#steer();
  }

  async run(agent: ClientContext, sessionId: string): Promise<StopReason> {
    // Updates that arrived before a response may be handled just after it, so let them finish.
    await setImmediate();
    this.#sessionId = sessionId;
    let stopReason: StopReason = "cancelled";
    while (this.queue.hasMessages && !this.turn.signal.aborted) {
      const cancel = () => void agent.notify("session/cancel", { sessionId }).catch(() => {});
      const prompt: OpenPrompt = { cancel, cancelled: false, replyStarted: false, calls: new Set() };
      this.#prompt = prompt;
      try {
        const content = [{ type: "text" as const, text: this.queue.take() }];
        ({ stopReason } = await agent.request("session/prompt", { sessionId, prompt: content }));
      } catch (error) {
        if (!prompt.cancelled) throw error;
      } finally {
        this.#prompt = undefined;
        this.#cancelPermissions();
        await setImmediate();
        this.mapper.endMessage();
      }
      // Some agents answer a cancelled prompt with an error, and some as if they had finished.
      if (prompt.cancelled) stopReason = "cancelled";
    }
    this.queue.close();
    return this.queue.hasMessages ? "cancelled" : stopReason;
  }

  /** False when there is no prompt to cancel. */
  cancel(): boolean {
    if (!this.#prompt) return false;
    if (!this.#prompt.cancelled) this.#prompt.cancel();
    this.#prompt.cancelled = true;
    this.#cancelPermissions();
    return true;
  }

  /** Ignores updates before the first prompt: they replay earlier runs. */
  onUpdate(notification: SessionNotification): void {
    const update = updateSchema.safeParse(notification.update).data;
    if (!update || this.#sessionId === undefined) return;
    const child = notification.sessionId === this.#sessionId ? undefined : notification.sessionId;
    this.mapper.onUpdate(update, child);
    if (!this.#prompt || update.sessionUpdate === "usage_update" || update.sessionUpdate === "notice") return;
    this.#prompt.replyStarted = true;
    if ("toolCallId" in update) {
      if (hasEnded(update)) {
        this.#prompt.calls.delete(update.toolCallId);
        this.#cancelPermissions(update.toolCallId);
      } else if (update.sessionUpdate === "tool_call") this.#prompt.calls.add(update.toolCallId);
    }
    this.#steer();
  }

  /** `signal` is aborted when the agent cancels its request. */
  async onPermissionRequest({ toolCall, options }: RequestPermissionRequest, signal: AbortSignal) {
    const { askPermission } = this.turn;
    const prompt = this.#prompt;
    if (!prompt || prompt.cancelled || signal.aborted) return selectOption(options, "none");
    // Some agents report a call only by this request, and then by its end.
    this.turn.activity.startTool(toolCall.toolCallId);
    if (!askPermission) return selectOption(options, "allow_once");

    const call = this.mapper.mergeCall(toolCallSchema.parse(toolCall));
    const request = { tool: getToolName(call), detail: getToolDetail(call, getWorktreePath(this.turn)) };
    const cancellation = new AbortController();
    const cancelled = once(cancellation.signal, "abort").then(() => undefined);
    signal.addEventListener("abort", () => cancellation.abort());
    const decide = async (): Promise<Permission> =>
      (await needsNoPermission(call, this.turn, this.dialect.searchTools))
        ? { allowed: true }
        : askPermission(request, cancellation.signal);
    this.#pendingPermissions.set(cancellation, call.toolCallId);
    const permission = await Promise.race([cancelled, decide()]);
    this.#pendingPermissions.delete(cancellation);
    if (!permission || cancellation.signal.aborted) return selectOption(options, "none");
    if (permission.allowed) return selectOption(options, "allow_once");

    // A denial cannot carry a reason, and some agents end their turn on one. So the reason is sent as a new prompt.
    this.queue.add(`This was not allowed, and was not done:\n${request.detail}\n\n${permission.reason}`);
    this.cancel();
    return selectOption(options, "reject_once");
  }

  /** For one tool call, or for all. */
  #cancelPermissions(call?: string): void {
    for (const [cancellation, id] of this.#pendingPermissions) if ((call ?? id) === id) cancellation.abort();
  }

  #steer(): void {
    if (this.queue.hasMessages && this.#prompt?.replyStarted && this.#prompt.calls.size === 0) this.cancel();
  }
}
