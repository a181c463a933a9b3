import { OTHER_NAMES, TOOL_NAMES, type ToolName, type Tools } from "../../config/schema/environment.ts";
import { normalizeVersion } from "../../config/schema/versions.ts";

/** A tool's name and its version, both as a file has them. */
export type Written = [name: string, version: string | undefined];

export interface VersionFile {
  /** From the project's folder. */
  path: string;
  /** The one tool that it can name. It is not read once that tool has a version. */
  only?: ToolName;
  /** It counts only where this tool is used. */
  needs?: ToolName;
  parse(this: void, text: string): Written[];
}

export const forTool = (
  only: ToolName,
  path: string,
  find: (text: string) => string | undefined,
): VersionFile => ({
  path,
  only,
  parse: (text) => [[only, find(text)]],
});

/** Leaves out unknown tools, and what is not a version. A tool's first version counts. */
export function toTools(written: Written[]): Tools {
  const tools: Tools = {};
  for (const [word, text] of written) {
    const known = OTHER_NAMES.get(word) ?? word;
    const name = TOOL_NAMES.find((one) => one === known);
    const version = name && text && normalizeVersion(text, name);
    if (name && version) tools[name] ??= version;
  }
  return tools;
}

/** The lines that say something, without their comments. */
export const listLines = (text: string) =>
  text.split(/[\r\n]+/).flatMap((line) => line.replace(/#.*/s, "").trim() || []);
