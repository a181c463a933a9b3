import type { Call } from "../providers/provider.ts";
import { claude } from "./claude.ts";
import { codex, codexInJavaScript } from "./codex.ts";
import type { Action } from "./tool-set.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";

const TOOL_SETS = [claude, codex, codexInJavaScript, gemini, opencode, pi];

/** The call that does this with the tools that a request offers. */
export function toToolCall(action: Action, tools: string[]): Call {
  const toolSet = TOOL_SETS.find((each) => each.offers(tools));
  if (!toolSet) throw new Error(`No harness is known that offers these tools: ${tools.join(", ")}.`);
  if ("shell" in action) return toolSet.shell(action.shell);
  return "write" in action ? toolSet.write(action.write) : toolSet.mcp(action.mcp);
}
