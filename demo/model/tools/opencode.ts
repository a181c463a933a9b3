import type { ToolSet } from "./tool-set.ts";

export const opencode: ToolSet = {
  offers: (tools) => tools.includes("shell") && tools.includes("glob"),
  shell: (command) => ({ tool: "shell", input: { command } }),
  write: ({ path, content }) => ({ tool: "write", input: { path, content } }),
  mcp: ({ server, tool, input = {} }) => ({ tool: `${server}_${tool}`, input }),
};
