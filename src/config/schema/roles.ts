import { parseDocument } from "yaml";
import { z } from "zod";

export const ROLES_FOLDER = ".claude/agents/";

export interface Role {
  name: string;
  description: string;
  model?: string;
  /** Claude Code's names. Without a list, all. */
  tools?: string[];
  prompt: string;
}

const words = z.string().trim().min(1).optional().catch(undefined);
const toolList = z.union([z.string(), z.array(z.string())]).nullish();
const headSchema = z.object({
  name: words,
  description: words,
  model: words,
  tools: toolList,
  disallowedTools: toolList,
});

/** What a role that only says what it may not use is left with. */
const USUAL = "Bash Read Edit Write NotebookEdit Glob Grep WebFetch WebSearch Skill Agent".split(" ");

/** A pattern, as in `Bash(git diff:*)`, stands for its whole tool. */
function namesIn(list: z.output<typeof toolList>): string[] | undefined {
  if (!list) return undefined;
  return (
    [list]
      .flat()
      .join(",")
      .replaceAll(/\([^)]*\)/g, "")
      .match(/[\w*-]+/g) ?? []
  );
}

/** An MCP server is given or withheld as a whole, and `Task` is the older name of `Agent`. */
const unitOf = (tool: string) => (tool === "Task" ? "Agent" : tool.split("__").slice(0, 2).join("__"));

function toolsOf({ tools, disallowedTools }: z.output<typeof headSchema>): string[] | undefined {
  const listed = namesIn(tools);
  const allowed = listed?.includes("*") ? undefined : listed;
  const denied = namesIn(disallowedTools)?.map(unitOf) ?? [];
  if (denied.length === 0) return allowed;
  const isDenied = (tool: string) =>
    denied.some((one) => (one.endsWith("*") ? tool.startsWith(one.slice(0, -1)) : one === unitOf(tool)));
  // `Agent` is also what lets a role delegate through Coppice's own server.
  const mayDelegate = !isDenied("mcp__coppice");
  return (allowed ?? USUAL).filter((tool) => !isDenied(tool) && (mayDelegate || unitOf(tool) !== "Agent"));
}

/** These files often are no valid YAML, as with a colon in a description. Such a field is text, and spoils no other. */
function fieldsOf(head: string): unknown {
  const fields = [...head.matchAll(/^([\w-]+):(.*(?:\n+(?:[ \t#]|- ).*)*)/gm)];
  return Object.fromEntries(
    fields.flatMap(([field, key = "", text = ""]): [string, unknown][] => {
      const document = parseDocument(field, { logLevel: "silent" });
      const valid = document.errors.length === 0 && !/^\s*\*/.test(text);
      return valid ? Object.entries(document.toJS({ maxAliasCount: 0 })) : [[key, text.trim()]];
    }),
  );
}

/** Nothing for a file that is no role, such as a README. */
export function readRole(text: string): Role | undefined {
  const [, head, prompt = ""] =
    /^\uFEFF?---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)$/s.exec(text.replaceAll("\r\n", "\n")) ?? [];
  let fields;
  try {
    fields = head === undefined ? undefined : headSchema.parse(fieldsOf(head));
  } catch {
    return undefined;
  }
  if (!fields?.name) return undefined;
  const { name, description = "", model } = fields;
  return {
    name,
    description,
    model: model === "inherit" ? undefined : model,
    tools: toolsOf(fields),
    prompt: prompt.trim(),
  };
}
