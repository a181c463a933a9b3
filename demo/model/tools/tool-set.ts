import type { Call } from "../providers/provider.ts";

export interface Write {
  path: string;
  content: string;
}

interface McpCall {
  server: string;
  tool: string;
  input?: Record<string, unknown>;
}

/** What a script can ask of any harness. */
export type Action = { shell: string } | { write: Write } | { mcp: McpCall };

/** How the harnesses with one set of tools do each action. */
export interface ToolSet {
  /** Whether a request's tool names belong to this set. */
  offers(tools: string[]): boolean;
  shell(command: string): Call;
  write(file: Write): Call;
  mcp(call: McpCall): Call;
}
