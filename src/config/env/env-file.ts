import { parse } from "dotenv";
import { z } from "zod";
import { ConfigError } from "../../text/errors.ts";
import { HAS_ZERO_BYTES, hasInvalidCharacters, NOT_UTF8, splitLines } from "../read/encoding.ts";
import { CURLY_QUOTED } from "../read/pasted-text.ts";

/** Other programs may use the same file, so only these variables are checked. */
const OUR_NAMES =
  "APP_ID|PRIVATE_KEY(?:_PATH)?|WEBHOOK_SECRET|HOST|PORT|LOG_LEVEL|GITHUB_API_URL|GITHUB_CLIENT_(?:ID|SECRET)|PUBLIC_URL|WEBHOOK_PROXY_URL|HTTPS?_PROXY|https?_proxy|REDIS_URL|COPPICE_HOME|(?:ANTHROPIC|CLAUDE_CODE|OPENAI|GEMINI|GOOGLE_GEMINI|CURSOR)_\\w+";
const ASSIGNMENT = new RegExp(String.raw`^\s*(?:export\s+)?(${OUR_NAMES})(?:\s*=|:\s)\s*(.*)`);
/** How other shells and Compose files set a variable. dotenv skips such a line in silence. */
const OTHER_SYNTAX = new RegExp(
  String.raw`^\s*(?:(?:setx?|SETX?|Set|setenv|env|ENV|export|declare|-)\s+(?:-\w+\s+)?|\$[eE]nv:)?["']?(${OUR_NAMES})\b["']?\s*[^\s#]`,
);

// dotenv reads these two kinds of value once they are in straight quotes.
const CURLY_VALUE = new RegExp(String.raw`^([^#=:\n]+[=:][^\S\n]*)(${CURLY_QUOTED})(?=\s*(?:#.*)?$)`, "gmu");
const UNQUOTED_KEY =
  /^((?:export +)? *PRIVATE_KEY *= *)(\s*-----BEGIN[^]*?-----END[A-Z ]+-----|(?:[\w+/]{64,76} *\n)+[A-Za-z\d+/]+={0,2} *$)/m;

/** Refuses a value that dotenv may have read differently than it was meant. `written` is the rest of its line. */
const valueSchema = z
  .object({ written: z.string(), value: z.string() })
  .refine(({ value }) => !hasInvalidCharacters(value), NOT_UTF8)
  .refine(
    ({ written, value }) => written.startsWith("'") || !/\$[{(]|^\$[A-Z_]+(\/|\s*$)/.test(value),
    "holds a `$` that only a shell would fill in. Write the value out, or put it in single quotes.",
  )
  .refine(
    ({ written, value }) => !/^["'“„‘]/.test(written) || written[0] !== value[0],
    "starts with a quote that does not close at its end. Put quotes around all of it.",
  )
  .refine(
    ({ written }) => !/^(?!["'`])[^#]*[^\s#]#/.test(written),
    "holds a `#`, which could be part of it or start a comment. Put the value in quotes, or a space before the comment.",
  );

/** `sources` has the line of each of Coppice's variables, and what is wrong with it. No problem repeats a value. */
export function parseEnvFile(content: string, file: string) {
  if (content.includes("\0")) throw new ConfigError(`${file} ${HAS_ZERO_BYTES}`);
  const text = splitLines(content.replaceAll(/[\u200B\u2060]/g, ""))
    .join("\n")
    .replace(CURLY_VALUE, (_, head: string, quoted: string) => `${head}'${quoted.slice(1, -1)}'`)
    .replace(UNQUOTED_KEY, "$1'$2'");
  const variables = parse(text);
  const sources = new Map<string, { line: number; problem?: string }>();
  for (const [index, line] of text.split("\n").entries()) {
    const [, name, written] = ASSIGNMENT.exec(line) ?? OTHER_SYNTAX.exec(line) ?? [];
    if (!name) continue;
    const value = variables[name];
    if (written !== undefined && value !== undefined) {
      const problem = valueSchema.safeParse({ written, value }).error?.issues[0]?.message;
      sources.set(name, { line: index + 1, problem });
    } else if (written === undefined && value === undefined) {
      const problem = `is on a line that cannot be read. Write it as ${name}=value.`;
      sources.set(name, { line: index + 1, problem });
    }
  }
  return { variables, sources };
}
