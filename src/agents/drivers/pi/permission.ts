import { z } from "zod";
import type { DriverTurn, PermissionRequest } from "../../contract.ts";
import { areInWorktree } from "../in-worktree.ts";

export const ALLOWED = "allowed";

/**
 * Pi never asks for permission. This extension sends each tool call to Coppice as a question. The answer is `ALLOWED`,
 * or the reason for the denial.
 */
export const PERMISSION_EXTENSION = `export default (pi) => {
  pi.on("tool_call", async ({ toolName, input }, { ui, signal }) => {
    const answer = await ui.input(JSON.stringify({ toolName, input }), undefined, { signal });
    return answer === "${ALLOWED}" ? undefined : { block: true, reason: answer ?? "Not allowed." };
  });
};
`;

export const callSchema = z.object({ toolName: z.string(), input: z.record(z.string(), z.unknown()) });

type Call = z.output<typeof callSchema>;

const FILE_TOOLS = new Set(["read", "write", "edit", "grep", "find", "ls"]);

export async function needsNoPermission({ toolName, input }: Call, turn: DriverTurn): Promise<boolean> {
  if (toolName.startsWith("mcp__coppice__"))
    return !Object.keys(turn.mcp).some((name) => /^coppice\W?_/.test(name));
  const { path = "." } = input;
  // Pi expands paths that start with `~`, `@` or `file:`, and reads unusual whitespace as a plain space.
  if (!FILE_TOOLS.has(toolName) || typeof path !== "string" || /^\s*([~@]|file:)|[^\S ]/.test(path))
    return false;
  return areInWorktree(turn, [path]);
}

export function toPermissionRequest({ toolName, input }: Call): PermissionRequest {
  const { command } = input;
  const isShell = toolName === "bash" && typeof command === "string";
  return { tool: toolName, detail: isShell ? command : JSON.stringify(input) };
}
