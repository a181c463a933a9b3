import type { AgentEvent } from "../../contract.ts";
import type { ClaudeLine } from "./protocol.ts";

/** The running sub-agents of one run, each with its model once that is known. */
export class SubAgents {
  readonly #running = new Map<string, string | undefined>();

  track(line: ClaudeLine): AgentEvent[] {
    if (line.type === "assistant" && line.agent_id) return this.#onReply(line.agent_id, line.message.model);
    if (line.type !== "system") return [];
    // A long shell command is a task too.
    if (line.subtype === "task_started" && line.task_type === "local_agent") {
      this.#running.set(line.task_id, undefined);
      return [{ type: "child", id: line.task_id, status: "running", name: line.description }];
    }
    if (line.subtype === "task_notification" && this.#running.delete(line.task_id)) {
      return [{ type: "child", id: line.task_id, status: line.status === "completed" ? "done" : "failed" }];
    }
    return [];
  }

  /** No sub-agent outlives its run. */
  end(status: "done" | "failed"): AgentEvent[] {
    return [...this.#running.keys()].map((id) => ({ type: "child", id, status }));
  }

  #onReply(id: string, model: string | undefined): AgentEvent[] {
    // Claude Code reports an API error as a reply of the model `<synthetic>`.
    if (!model || model.startsWith("<") || this.#running.get(id) === model) return [];
    this.#running.set(id, model);
    return [{ type: "child", id, status: "running", model }];
  }
}
