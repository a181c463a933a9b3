import type { Call } from "../provider.ts";

export interface Write {
  path: string;
  content: string;
}

export interface McpCall {
  server: string;
  tool: string;
  input?: Record<string, unknown>;
}

/** What a script can ask of any harness. */
export type Action = { shell: string } | { write: Write } | { mcp: McpCall };

/** How the harnesses with one set of tools do each action. `tools` are the names on offer. */
export interface Family {
  offers(tools: string[]): boolean;
  shell(command: string, tools: string[]): Call;
  write(file: Write, tools: string[]): Call;
  mcp(call: McpCall, tools: string[]): Call;
}
