import type { ToolSet } from "./tool-set.ts";

export const gemini: ToolSet = {
  offers: (tools) => tools.includes("run_shell_command"),
  shell: (command) => ({ tool: "run_shell_command", input: { command } }),
  write: ({ path, content }) => ({ tool: "write_file", input: { file_path: path, content } }),
  mcp: ({ server, tool, input = {} }) => ({ tool: `mcp_${server}_${tool}`, input }),
};
