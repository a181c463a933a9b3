import type { AgentEvent } from "../../contract.ts";
import type { ClaudeLine } from "./protocol.ts";

/** The sub-agents of one run that are still at work, each with its model once that is known. */
export class SubAgents {
  readonly #running = new Map<string, string | undefined>();

  track(said: ClaudeLine): AgentEvent[] {
    if (said.type === "assistant" && said.agent_id) return this.#replied(said.agent_id, said.message.model);
    if (said.type !== "system") return [];
    // A long shell command is a task too.
    if (said.subtype === "task_started" && said.task_type === "local_agent") {
      this.#running.set(said.task_id, undefined);
      return [{ type: "child", id: said.task_id, status: "running", name: said.description }];
    }
    if (said.subtype === "task_notification" && this.#running.delete(said.task_id)) {
      return [{ type: "child", id: said.task_id, status: said.status === "completed" ? "done" : "failed" }];
    }
    return [];
  }

  /** No child outlives its run. */
  end(status: "done" | "failed"): AgentEvent[] {
    return [...this.#running.keys()].map((id) => ({ type: "child", id, status }));
  }

  #replied(id: string, model: string | undefined): AgentEvent[] {
    // Claude Code words an error of the API as a reply of the model `<synthetic>`.
    if (!model || model.startsWith("<") || this.#running.get(id) === model) return [];
    this.#running.set(id, model);
    return [{ type: "child", id, status: "running", model }];
  }
}
