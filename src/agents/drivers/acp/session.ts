import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import type {
  ClientContext,
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionNotification,
  StopReason,
} from "@agentclientprotocol/sdk/unstable";
import type { DriverTurn, Permission } from "../../contract.ts";
import type { Dialect } from "./dialect.ts";
import type { EventMapper } from "./event-mapper.ts";
import { selectOption, needsNoPermission } from "./permission.ts";
import type { MessageQueue } from "../steering.ts";
import { getToolDetail, hasEnded, getToolName, toolCallSchema, updateSchema } from "./updates.ts";

/** One prompt that has not been answered yet. */
interface OpenPrompt {
  cancel(): void;
  cancelled: AbortController;
  /** Whether the model has begun to reply. An agent that is cancelled sooner may forget the prompt. */
  replyStarted: boolean;
  /** Tool calls that have not ended. Steering waits for them, so that it leaves no command half done. */
  calls: Set<string>;
}

/** The prompts of one run. ACP cannot add to a running prompt, so steering cancels it and sends another. */
export class Session {
  readonly #turn: DriverTurn;
  readonly #queue: MessageQueue;
  readonly #mapper: EventMapper;
  readonly #dialect: Dialect;
  /** The requests for permission that have no answer yet, each with the id of its call. */
  readonly #pendingPermissions = new Map<AbortController, string>();
  #sessionId?: string;
  #prompt?: OpenPrompt;

  constructor(turn: DriverTurn, queue: MessageQueue, mapper: EventMapper, dialect: Dialect) {
    this.#turn = turn;
    this.#queue = queue;
    this.#mapper = mapper;
    this.#dialect = dialect;
    queue.onAdd = () => this.#steer();
  }

  async run(agent: ClientContext, sessionId: string): Promise<StopReason> {
    // Updates that came before a response may be handled just after it.
    await setImmediate();
    this.#sessionId = sessionId;
    let stopReason: StopReason = "cancelled";
    while (this.#queue.hasMessages && !this.#turn.signal.aborted) {
      const cancel = () => void agent.notify("session/cancel", { sessionId }).catch(() => {});
      const prompt = {
        cancel,
        cancelled: new AbortController(),
        replyStarted: false,
        calls: new Set<string>(),
      };
      this.#prompt = prompt;
      try {
        const text = this.#queue.take();
        ({ stopReason } = await agent.request("session/prompt", {
          sessionId,
          prompt: [{ type: "text", text }],
        }));
      } catch (error) {
        if (!prompt.cancelled.signal.aborted) throw error;
      } finally {
        this.#prompt = undefined;
        this.#cancelPermissions();
        await setImmediate();
        this.#mapper.endMessage();
      }
      // Some agents answer a cancelled prompt with an error, and some as if they had finished.
      if (prompt.cancelled.signal.aborted) stopReason = "cancelled";
    }
    this.#queue.close();
    return this.#queue.hasMessages ? "cancelled" : stopReason;
  }

  /** False when there is no prompt to cancel. */
  cancel(): boolean {
    if (!this.#prompt) return false;
    if (!this.#prompt.cancelled.signal.aborted) this.#prompt.cancel();
    this.#prompt.cancelled.abort();
    this.#cancelPermissions();
    return true;
  }

  /** What comes before the first prompt is the replay of earlier runs. */
  onUpdate(notification: SessionNotification): void {
    const update = updateSchema.safeParse(notification.update).data;
    if (!update || this.#sessionId === undefined) return;
    this.#mapper.onUpdate(
      update,
      notification.sessionId === this.#sessionId ? undefined : notification.sessionId,
    );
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

  /** `signal` is aborted when the agent takes its request back. */
  async onPermissionRequest(
    { toolCall, options }: RequestPermissionRequest,
    signal: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    const { askPermission, sandbox, mounts } = this.#turn;
    const prompt = this.#prompt;
    if (!prompt || prompt.cancelled.signal.aborted || signal.aborted) return selectOption(options, "none");
    if (!askPermission) return selectOption(options, "allow_once");

    const call = this.#mapper.mergeCall(toolCallSchema.parse(toolCall));
    const request = { tool: getToolName(call), detail: getToolDetail(call, sandbox.pathInside(mounts.cwd)) };
    const cancellation = new AbortController();
    const cancelled = once(cancellation.signal, "abort").then(() => undefined);
    signal.addEventListener("abort", () => cancellation.abort());
    const decide = async (): Promise<Permission> =>
      (await needsNoPermission(call, this.#turn, this.#dialect.searchTools))
        ? { allowed: true }
        : askPermission(request, cancellation.signal);
    this.#pendingPermissions.set(cancellation, call.toolCallId);
    const permission = await Promise.race([cancelled, decide()]);
    this.#pendingPermissions.delete(cancellation);
    if (!permission || cancellation.signal.aborted) return selectOption(options, "none");
    if (permission.allowed) return selectOption(options, "allow_once");

    // An answer has no room for a reason, and some agents end their turn at a refusal. So the reason is a new prompt.
    this.#queue.add(`This was not allowed, and was not done:\n${request.detail}\n\n${permission.reason}`);
    this.cancel();
    return selectOption(options, "reject_once");
  }

  /** The requests about one call, or all. */
  #cancelPermissions(call?: string): void {
    for (const [cancellation, id] of this.#pendingPermissions) if ((call ?? id) === id) cancellation.abort();
  }

  #steer(): void {
    if (this.#queue.hasMessages && this.#prompt?.replyStarted && this.#prompt.calls.size === 0) this.cancel();
  }
}
