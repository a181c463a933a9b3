import { TOOL_NAMES, type ToolName } from "./environment.ts";

const PROGRAMS: Partial<Record<ToolName, string[]>> = {
  node: ["npx"],
  bun: ["bunx"],
  python: ["python3"],
  uv: ["uvx"],
  go: ["gofmt"],
  rust: ["cargo", "rustc"],
  java: ["javac"],
  maven: ["mvn"],
  cmake: ["ctest"],
};

/** The one thing to do about a program that was not found. `file` is the config. */
export function adviseOnProgram(program: string, file: string): string {
  const tool = TOOL_NAMES.find((name) => name === program || PROGRAMS[name]?.includes(program));
  return tool
    ? `Add \`tools: { ${tool}: latest }\` to ${file}.`
    : `Have \`setup\` in ${file} install it, or have it installed on the machine that runs the checks.`;
}
