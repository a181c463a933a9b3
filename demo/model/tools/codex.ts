import type { Family, Write } from "./tool-set.ts";

export const codex: Family = {
  offers: (tools) => tools.includes("exec_command"),
  shell: (cmd) => ({ tool: "exec_command", input: { cmd } }),
  write: (file) => ({ tool: "apply_patch", input: patchOf(file) }),
  mcp: ({ server, tool, input = {} }) => ({ tool: `mcp__${nameOf(server)}.${nameOf(tool)}`, input }),
};

/** Codex gives its newer models one tool, which runs JavaScript that calls the others. */
export const codexInJavaScript: Family = {
  offers: (tools) => tools.includes("exec"),
  shell: (cmd) => exec("exec_command", { cmd }),
  write: (file) => exec("apply_patch", patchOf(file)),
  mcp: ({ server, tool, input = {} }) => exec(`mcp__${nameOf(server)}__${nameOf(tool)}`, input),
};

const exec = (tool: string, input: unknown) => ({
  tool: "exec",
  input: `text(await tools.${tool}(${JSON.stringify(input)}))`,
});

const nameOf = (name: string) => name.replaceAll(/\W/g, "_");

/** A patch can only make a file that ends with a line break. */
function patchOf({ path, content }: Write): string {
  const lines = content.replace(/\n$/, "").split("\n");
  const added = lines.map((line) => `+${line}`);
  return ["*** Begin Patch", `*** Add File: ${path}`, ...added, "*** End Patch"].join("\n");
}
