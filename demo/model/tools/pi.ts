import type { ToolSet } from "./tool-set.ts";

export const pi: ToolSet = {
  offers: (tools) => tools.includes("bash"),
  shell: (command) => ({ tool: "bash", input: { command } }),
  write: ({ path, content }) => ({ tool: "write", input: { path, content } }),
  mcp: ({ server, tool, input = {} }) => ({ tool: `mcp__${server}__${tool}`, input }),
};
