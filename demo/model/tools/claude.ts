import type { ToolSet } from "./tool-set.ts";

export const claude: ToolSet = {
  offers: (tools) => tools.includes("Bash"),
  shell: (command) => ({ tool: "Bash", input: { command } }),
  write: ({ path, content }) => ({ tool: "Write", input: { file_path: path, content } }),
  mcp: ({ server, tool, input = {} }) => ({ tool: `mcp__${server}__${tool}`, input }),
};
