import { z } from "zod";
import { dollarsOrNothing as perMillion } from "./units.ts";

export const APIS = ["anthropic", "openai", "gemini"] as const;
export const HARNESS_TYPES = ["claude", "codex", "opencode", "gemini", "pi", "cursor"] as const;

const NAME = "[a-z0-9][a-z0-9._-]*";

export const harnessName = z
  .string()
  .regex(new RegExp(`^${NAME}$`), "a name of small letters, digits and dashes");

/** What people pick: a harness, or one of its named accounts. */
export const harnessChoice = z
  .string()
  .regex(
    new RegExp(`^${NAME}(@${NAME})?$`),
    "a harness's name in small letters, such as claude or claude@work",
  );

/** Stays text, as in `codex:gpt-5.5`. `agentOf` takes it apart. */
export const agentChoice = z
  .string()
  .regex(
    new RegExp(`^${NAME}(@${NAME})?(:\\w[\\w.:/@[\\]-]*)?$`),
    "a harness, with a model if you like, such as codex or codex:gpt-5.5",
  );

export function agentOf(choice: string): { harness: string; model?: string } {
  const [harness = "", ...model] = choice.split(":");
  return model.length > 0 ? { harness, model: model.join(":") } : { harness };
}

/** The accounts of one harness can go on from each other's conversations. */
export const withoutAccount = (choice: string) => choice.replace(/@.*/, "");

export const absolutePath = z.string().startsWith("/", "an absolute path");
export const host = z
  .string()
  .regex(/^(\*\.)?[\w.-]+(:\d{1,5})?$/, "a host, such as example.com, *.example.com or example.com:8080");

const command = z.array(z.string()).min(1);
const url = z.url({ protocol: /^https?$/, error: "an http or https URL" });
const env = z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string()).default({});
/** Capitals only, so that a secret pasted here is refused and not looked up. */
const variable = z
  .string()
  .regex(/^[A-Z_][A-Z\d_]*$/, "the name of a variable, such as MY_KEY, and not its value");

const account = z
  .strictObject({
    key: variable.optional(),
    token: variable.optional(),
    login: absolutePath.optional(),
    api: z.enum(APIS).optional(),
    url: url.optional(),
  })
  .refine(
    ({ key, token, login }) => [key, token, login].filter(Boolean).length === 1,
    "an account with exactly one of `key`, `token` and `login`",
  );

const common = {
  model: z.string().min(1).optional(),
  env,
  mounts: z.array(absolutePath).default([]),
  hosts: z.array(host).default([]),
  secrets: z.array(variable).default([]),
  accounts: z.record(harnessName, account).default({}),
  api: z.enum(APIS).optional(),
  permissions: z.enum(["allow", "ask"]).default("allow"),
};

export const harnessSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.enum(["command", "acp"]), command, ...common }),
  z.strictObject({ type: z.enum(HARNESS_TYPES), command: command.optional(), ...common }),
]);

export const mcpServerSchema = z.union([
  z.strictObject({
    command,
    env,
    mounts: z.array(absolutePath).default([]),
    hosts: z.array(host).default([]),
  }),
  z.strictObject({ url, headers: z.record(z.string(), z.string()).default({}) }),
]);

/** Dollars for a million tokens. Cached tokens cost as much as other input, unless they have a price. */
export const priceSchema = z.strictObject({
  input: perMillion,
  output: perMillion,
  "cache-read": perMillion.optional(),
  "cache-write": perMillion.optional(),
});

export type Api = (typeof APIS)[number];
export type HarnessEntry = z.output<typeof harnessSchema>;
/** An entry whose program is known. */
export type HarnessConfig = HarnessEntry & { command: string[] };
export type McpServer = z.output<typeof mcpServerSchema>;
export type Price = z.output<typeof priceSchema>;
