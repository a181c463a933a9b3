import type { DriverTurn, PermissionRequest } from "../../contract.ts";
import { areInWorktree } from "../in-worktree.ts";
import { getWorktreePath } from "../launch.ts";
import { approvalRequest, type ApprovalRequest, type Change, type Notification } from "./protocol.ts";
import { getFilesRead, unwrapShell } from "./read-only-commands.ts";
import type { Call, Rpc } from "./rpc.ts";

/** In `permissions: ask` mode, Codex asks for approval of every command, edit and MCP tool call. */
export class Approvals {
  /** Edits in progress. An approval request has only an edit's id. */
  readonly #edits = new Map<string, Change[]>();

  constructor(
    private readonly turn: DriverTurn,
    private readonly rpc: Rpc,
  ) {}

  trackEdits({ method, params }: Notification): void {
    if (!("item" in params) || params.item.type !== "fileChange") return;
    const key = `${params.threadId} ${params.item.id}`;
    if (method === "item/started") this.#edits.set(key, params.item.changes);
    else this.#edits.delete(key);
  }

  /** Codex treats a missing answer as a denial. */
  async answer(call: Call, signal: AbortSignal): Promise<object | undefined> {
    const request = approvalRequest.safeParse(call).data;
    if (!request) return undefined;
    const decision = (await this.#allows(request, signal)) ? "accept" : "decline";
    return request.method === "mcpServer/elicitation/request" ? { action: decision } : { decision };
  }

  async #allows({ method, params }: ApprovalRequest, signal: AbortSignal): Promise<boolean> {
    const ask = (request: PermissionRequest) => this.#ask(params.threadId, request, signal);
    switch (method) {
      case "item/commandExecution/requestApproval": {
        const { kind, command, cwd } = params;
        const files = kind === "command" ? getFilesRead(command) : undefined;
        if (files && (await areInWorktree(this.turn, [".", ...files], cwd))) return true;
        const where = cwd === getWorktreePath(this.turn) ? "" : `# in ${JSON.stringify(cwd)}\n`;
        return ask({ tool: "shell", detail: where + (unwrapShell(command) ?? command) });
      }
      case "item/fileChange/requestApproval": {
        const changes = this.#edits.get(`${params.threadId} ${params.itemId}`);
        if (!changes) return false;
        const paths = changes.flatMap(({ path, kind }) => [path, kind.move_path ?? path]);
        if (await areInWorktree(this.turn, paths)) return true;
        return ask({ tool: "apply_patch", detail: changes.map(describeChange).join("\n") });
      }
      case "mcpServer/elicitation/request": {
        const { serverName, message, _meta: meta } = params;
        // Anything else is the server's own question to a person.
        if (meta?.codex_approval_kind !== "mcp_tool_call") return false;
        const input = JSON.stringify(meta.tool_params ?? {});
        if (meta.tool_name === undefined) return ask({ tool: serverName, detail: `${message}\n${input}` });
        return ask({ tool: `mcp__${serverName}__${meta.tool_name}`, detail: input });
      }
    }
  }

  async #ask(threadId: string, request: PermissionRequest, signal: AbortSignal): Promise<boolean> {
    const permission = (await this.turn.askPermission?.(request, signal)) ?? { allowed: true };
    if (permission.allowed) return true;
    if (signal.aborted) return false;
    // A denial cannot carry a reason, so the reason is added to the conversation.
    const content = [{ type: "input_text", text: `Permission was denied. ${permission.reason}` }];
    const items = [{ type: "message", role: "developer", content }];
    await this.rpc.request("thread/inject_items", { threadId, items });
    return false;
  }
}

function describeChange({ path, kind, diff }: Change): string {
  return `${kind.type} ${path}${kind.move_path ? ` and move it to ${kind.move_path}` : ""}\n${diff}`;
}
