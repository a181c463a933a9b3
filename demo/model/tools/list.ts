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
  const family = TOOL_SETS.find((each) => each.offers(tools));
  if (!family) throw new Error(`No harness is known that offers these tools: ${tools.join(", ")}.`);
  if ("shell" in action) return family.shell(action.shell);
  return "write" in action ? family.write(action.write) : family.mcp(action.mcp);
}
