import type { ToolSet, Write } from "./tool-set.ts";

export const codex: ToolSet = {
  offers: (tools) => tools.includes("exec_command"),
  shell: (cmd) => ({ tool: "exec_command", input: { cmd } }),
  write: (file) => ({ tool: "apply_patch", input: buildPatch(file) }),
  mcp: ({ server, tool, input = {} }) => ({
    tool: `mcp__${toIdentifier(server)}.${toIdentifier(tool)}`,
    input,
  }),
};

/** Codex gives its newer models one tool, which runs JavaScript that calls the others. */
export const codexInJavaScript: ToolSet = {
  offers: (tools) => tools.includes("exec"),
  shell: (cmd) => exec("exec_command", { cmd }),
  write: (file) => exec("apply_patch", buildPatch(file)),
  mcp: ({ server, tool, input = {} }) => exec(`mcp__${toIdentifier(server)}__${toIdentifier(tool)}`, input),
};

const exec = (tool: string, input: unknown) => ({
  tool: "exec",
  input: `text(await tools.${tool}(${JSON.stringify(input)}))`,
});

const toIdentifier = (name: string) => name.replaceAll(/\W/g, "_");

/** A patch can only make a file that ends with a line break. */
function buildPatch({ path, content }: Write): string {
  const lines = content.replace(/\n$/, "").split("\n");
  const added = lines.map((line) => `+${line}`);
  return ["*** Begin Patch", `*** Add File: ${path}`, ...added, "*** End Patch"].join("\n");
}
