import type { PermissionOption, RequestPermissionResponse } from "@agentclientprotocol/sdk/unstable";
import type { DriverTurn } from "../../contract.ts";
import { areInWorktree } from "../in-worktree.ts";
import type { ToolCall } from "./updates.ts";

const FILE_KINDS = new Set(["read", "search", "edit", "delete", "move"]);

/** True if a call only reads or edits the worktree, or is one of Coppice's tools. False when unsure. */
export async function needsNoPermission(
  call: ToolCall,
  turn: DriverTurn,
  searches: string[] = [],
): Promise<boolean> {
  const paths = [...(call.locations ?? []), ...(call.content ?? [])].flatMap(({ path }) => path ?? []);
  if (FILE_KINDS.has(call.kind ?? "") && paths.length > 0) return areInWorktree(turn, paths);
  if (paths.length === 0 && searches.includes(call.name ?? "")) return true;
  // The model can write the title, so only the name counts.
  const lookalike = Object.keys(turn.mcp).some((name) => /^coppice./.test(name));
  return !lookalike && /^(mcp_+)?coppice_+[a-z_]+$/.test(call.name ?? "");
}

/** Never selects an "always" option: the agent would save it, and not ask again. */
export function selectOption(
  options: PermissionOption[],
  kind: "allow_once" | "reject_once" | "none",
): RequestPermissionResponse {
  const option = options.find((offered) => offered.kind === kind);
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}
