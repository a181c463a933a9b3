import type { AgentEvent } from "../../contract.ts";
import type { Item, Notification } from "./protocol.ts";
import { unwrapShell } from "./read-only-commands.ts";

type SubAgentEvent = Extract<AgentEvent, { type: "child" }>;
type Step = Extract<AgentEvent, { type: "text" | "tool" | "tool-result" }>;

const MAX_NAME_LENGTH = 80;

/** Turns Codex's notifications into events. In Codex, a sub-agent is another thread. */
export class EventMapper {
  readonly #subAgents = new Map<string, SubAgentEvent["status"]>();
  /** A sub-agent of an earlier run is not spawned again. Its name arrives when it is sent a message. */
  readonly #names = new Map<string, string>();

  toEvents({ method, params }: Notification, mainThreadId: string | undefined): AgentEvent[] {
    const child = params.threadId === mainThreadId ? undefined : params.threadId;
    const withSubAgent = (steps: Step[]) => steps.map((step) => (child ? { ...step, child } : step));
    switch (method) {
      case "turn/started":
        return child && this.#subAgents.get(child) !== "running" ? [this.#setStatus(child, "running")] : [];
      case "turn/completed":
        return child ? [this.#setStatus(child, params.turn.status === "completed" ? "done" : "failed")] : [];
      case "item/started":
        return withSubAgent(mapStartedItem(params.item));
      case "item/completed":
        if (params.item.type === "contextCompaction") return notice("Codex compacted the conversation.");
        return [...this.#mapSpawned(params.item), ...withSubAgent(mapCompletedItem(params.item))];
      case "error":
        return params.willRetry ? notice(params.error.additionalDetails ?? params.error.message) : [];
      case "warning":
        return notice(params.message);
      case "mcpServer/startupStatus/updated":
        return params.error ? notice(params.error) : [];
    }
  }

  /** Sub-agents end with the run, finished or not. */
  endSubAgents(): AgentEvent[] {
    const running = [...this.#subAgents].filter(([, status]) => status === "running");
    return running.map(([id]) => this.#setStatus(id, "failed"));
  }

  #setStatus(id: string, status: SubAgentEvent["status"]): SubAgentEvent {
    this.#subAgents.set(id, status);
    return { type: "child", id, status, name: this.#names.get(id) };
  }

  /** A sub-agent may send events, or even finish, before its parent reports it. */
  #mapSpawned(item: Item): SubAgentEvent[] {
    const named = (id: string, name?: string, model?: string | null) => ({
      ...this.#setStatus(id, this.#subAgents.get(id) ?? "running"),
      name,
      model: model || undefined,
    });
    if (item.type === "subAgentActivity") {
      const name = item.agentPath.replace(/^\/root\//, "");
      this.#names.set(item.agentThreadId, name);
      return item.kind === "started" ? [named(item.agentThreadId, name, item.model)] : [];
    }
    if (item.type !== "collabAgentToolCall" || item.tool !== "spawnAgent") return [];
    const task = item.prompt?.split("\n")[0]?.slice(0, MAX_NAME_LENGTH);
    return item.receiverThreadIds.map((id) => named(id, task, item.model));
  }
}

const notice = (text: string): AgentEvent[] => [{ type: "notice", text }];
const tool = (name: string, detail: string): Step[] => [{ type: "tool", name, detail }];

function mapStartedItem(item: Item): Step[] {
  switch (item.type) {
    case "commandExecution":
      return tool("shell", unwrapShell(item.command) ?? item.command);
    case "fileChange":
      return tool("apply_patch", item.changes.map(({ path }) => path).join(", "));
    case "mcpToolCall":
      return tool(`mcp__${item.server}__${item.tool}`, JSON.stringify(item.arguments ?? {}));
    case "imageView":
      return tool("view_image", item.path);
    default:
      return [];
  }
}

function mapCompletedItem(item: Item): Step[] {
  const result = (status: string, text: string): Step[] => [
    { type: "tool-result", text: status === "declined" ? "Denied." : text, failed: status !== "completed" },
  ];
  switch (item.type) {
    case "agentMessage":
      return item.text.trim() === "" ? [] : [{ type: "text", text: item.text }];
    case "commandExecution":
      return result(item.status, item.aggregatedOutput ?? "");
    case "fileChange":
      return result(item.status, item.changes.map(({ kind, path }) => `${kind.type} ${path}`).join("\n"));
    case "mcpToolCall": {
      const texts = item.result?.content.flatMap(({ text }) => text ?? []) ?? [];
      return result(item.status, item.error?.message ?? texts.join("\n"));
    }
    // The query is known only at the end.
    case "webSearch":
      return [...tool("web_search", item.query), ...result("completed", "")];
    case "imageView":
      return result("completed", "");
    default:
      return [];
  }
}
