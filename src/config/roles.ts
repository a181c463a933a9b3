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
const headSchema = z.object({
  name: words,
  description: words,
  model: words,
  tools: z.union([z.string(), z.array(z.string())]).nullish(),
});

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
  const { name, description = "", model, tools } = fields;
  const names = !tools
    ? undefined
    : [tools]
        .flat()
        .join(",")
        .replaceAll(/\([^)]*\)/g, "")
        .match(/[\w*-]+/g);
  return {
    name,
    description,
    model: model === "inherit" ? undefined : model,
    tools: names?.includes("*") ? undefined : names === null ? [] : names,
    prompt: prompt.trim(),
  };
}
