import { parseDocument } from "yaml";
import { z } from "zod";
import { tryOrUndefined } from "../../text/errors.ts";

export const ROLES_FOLDER = ".claude/agents/";

export interface Role {
  name: string;
  description: string;
  model?: string;
  /** By Claude Code's names. Absent when all tools are allowed. */
  tools?: string[];
  prompt: string;
}

const optionalText = z.string().trim().min(1).optional().catch(undefined);
const toolList = z.union([z.string(), z.array(z.string())]).nullish();
const frontMatterSchema = z.object({
  name: optionalText,
  description: optionalText,
  model: optionalText,
  tools: toolList,
  disallowedTools: toolList,
});

/** The tools of a role that lists only `disallowedTools`. */
const DEFAULT_TOOLS = "Bash Read Edit Write NotebookEdit Glob Grep WebFetch WebSearch Skill Agent".split(" ");

/** A pattern, as in `Bash(git diff:*)`, stands for its whole tool. */
function parseToolNames(list: z.output<typeof toolList>): string[] | undefined {
  if (!list) return undefined;
  const text = [list].flat().join(",");
  return text.replaceAll(/\([^)]*\)/g, "").match(/[\w*-]+/g) ?? [];
}

/** An MCP server's tools are allowed or denied together. `Task` is the older name of `Agent`. */
const getToolGroup = (tool: string) => (tool === "Task" ? "Agent" : tool.split("__").slice(0, 2).join("__"));

function getAllowedTools(fields: z.output<typeof frontMatterSchema>): string[] | undefined {
  const listed = parseToolNames(fields.tools);
  const allowed = listed?.includes("*") ? undefined : listed;
  const denied = parseToolNames(fields.disallowedTools)?.map(getToolGroup) ?? [];
  if (denied.length === 0) return allowed;
  const isDenied = (tool: string) =>
    denied.some((one) =>
      one.endsWith("*") ? tool.startsWith(one.slice(0, -1)) : one === getToolGroup(tool),
    );
  // `Agent` is also what lets a role delegate through Coppice's own server.
  const mayDelegate = !isDenied("mcp__coppice");
  return (allowed ?? DEFAULT_TOOLS).filter(
    (tool) => !isDenied(tool) && (mayDelegate || getToolGroup(tool) !== "Agent"),
  );
}

/**
 * Parses each field by itself. These files are often invalid YAML, as with a colon in a description, and such a field
 * is then taken as text.
 */
function parseFrontMatter(frontMatter: string): unknown {
  const fields = [...frontMatter.matchAll(/^([\w-]+):(.*(?:\n+(?:[ \t#]|- ).*)*)/gm)];
  return Object.fromEntries(
    fields.flatMap(([field, key = "", text = ""]): [string, unknown][] => {
      const document = parseDocument(field, { logLevel: "silent" });
      const valid = document.errors.length === 0 && !/^\s*\*/.test(text);
      return valid ? Object.entries(document.toJS({ maxAliasCount: 0 })) : [[key, text.trim()]];
    }),
  );
}

/** Returns nothing for a file that is not a role, such as a README. */
export function parseRole(text: string): Role | undefined {
  const [, frontMatter, prompt = ""] =
    /^\uFEFF?---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)$/s.exec(text.replaceAll("\r\n", "\n")) ?? [];
  if (frontMatter === undefined) return undefined;
  const fields = tryOrUndefined(() => frontMatterSchema.parse(parseFrontMatter(frontMatter)));
  if (!fields?.name) return undefined;
  const { name, description = "", model } = fields;
  return {
    name,
    description,
    model: model === "inherit" ? undefined : model,
    tools: getAllowedTools(fields),
    prompt: prompt.trim(),
  };
}
