import type { Family } from "./family.ts";

export const opencode: Family = {
  offers: (tools) => tools.includes("bash") && tools.includes("glob"),
  shell: (command) => ({ tool: "bash", input: { command, description: "Run a command" } }),
  write: ({ path, content }) => ({ tool: "write", input: { filePath: path, content } }),
  mcp: ({ server, tool, input = {} }) => ({ tool: `${server}_${tool}`, input }),
};
