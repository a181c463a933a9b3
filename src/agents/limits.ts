import type { ServerConfig } from "../config/schema/server.ts";
import type { AgentLimits } from "./contract.ts";

/** Short limits on a repository's commands must not make tools stricter than the harnesses have them. */
const MIN_TOOL_MS = 10 * 60_000;

/** The limits of one run. An agent runs the setup and the checks itself, so a tool may take as long as they may. */
export function getAgentLimits({ run, silence, setup, verify, output }: ServerConfig["limits"]): AgentLimits {
  return {
    time: run,
    silence,
    tool: Math.max(setup, verify, MIN_TOOL_MS),
    // The harness can then send the request again, before its run counts as hung.
    reply: Math.ceil(0.9 * silence),
    output,
  };
}
