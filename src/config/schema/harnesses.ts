import { z } from "zod";
import { optional } from "./builders.ts";
import { checkEffort, effort } from "./effort.ts";
import { dollarsOrZero, tokens } from "./units.ts";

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

/** A harness with an optional model, as in `codex:gpt-5.5`. `parseAgentChoice` splits it. */
export const agentChoice = z
  .string()
  .regex(
    new RegExp(`^${NAME}(@${NAME})?(:\\w[\\w.:/@[\\]-]*)?$`),
    "a harness, with a model if you like, such as codex or codex:gpt-5.5",
  );

export function parseAgentChoice(choice: string): { harness: string; model?: string } {
  const [harness = "", ...model] = choice.split(":");
  return model.length > 0 ? { harness, model: model.join(":") } : { harness };
}

/** The accounts of one harness can resume each other's conversations. */
export const withoutAccount = (choice: string) => choice.replace(/@.*/, "");

export const absolutePath = z.string().startsWith("/", "an absolute path");
export const host = z
  .string()
  .regex(/^(\*\.)?[\w.-]+(:\d{1,5})?$/, "a host, such as example.com, *.example.com or example.com:8080");

export const folders = z.array(absolutePath).default([]);
export const hosts = z.array(host).default([]);

const command = z.array(z.string()).min(1);
const url = z.url({ protocol: /^https?$/, error: "an http or https URL" });
const env = z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string()).default({});
/** Capitals only, so that a secret pasted here is refused and not looked up. */
export const variableName = z
  .string()
  .regex(/^[A-Z_][A-Z\d_]*$/, "the name of a variable, such as MY_KEY, and not its value");

const account = z
  .strictObject({
    key: variableName.optional().describe("The name of the variable that holds an API key"),
    bearer: variableName.optional().describe("The name of the variable that holds a gateway's bearer token"),
    "bearer-command": command
      .optional()
      .describe("A program and its arguments. It runs on the worker, and prints a bearer token."),
    token: variableName.optional().describe("The name of the variable that holds a subscription's token"),
    login: absolutePath.optional().describe("The path of the file that `codex login` wrote"),
    api: z.enum(APIS).optional().describe("The API that this account speaks"),
    url: url.optional().describe("The API's address, if it is not the provider's own"),
    protocol: z
      .enum(["chat-completions", "vertex"])
      .optional()
      .describe("For a server that has Chat Completions and not Responses, or for Claude on Vertex AI"),
  })
  .refine((given) => {
    const secrets = [given.key, given.bearer, given["bearer-command"], given.token, given.login];
    const count = secrets.filter(Boolean).length;
    return count === 1 || (count === 0 && given.url !== undefined);
  }, "an account with exactly one of `key`, `bearer`, `bearer-command`, `token` and `login`, or with a `url` that needs none")
  .refine(({ protocol, token, login }) => !(protocol && (token ?? login)), {
    path: ["protocol"],
    error: "left out, since the account is a subscription",
  })
  .refine((given) => given.protocol !== "vertex" || /\/locations\/[^/]+\/?$/.test(given.url ?? ""), {
    path: ["url"],
    error: "a URL that ends with /v1/projects/PROJECT/locations/LOCATION",
  });

/** Less than this does not hold a harness's instructions and tools. */
const MIN_CONTEXT = 16_000;
const TYPES_WITH_CONTEXT = ["claude", "codex", "opencode", "pi"];

const common = {
  model: optional(z.string().min(1), "Used unless the thread names one", "The harness's own"),
  effort,
  context: optional(
    tokens.refine((count) => count >= MIN_CONTEXT, `at least ${MIN_CONTEXT} tokens, such as 64K`),
    "[The tokens that the model's context holds](../operate/models.md#context-size), such as `64K`",
    "The harness's guess",
  ),
  env: env.describe("Variables with their values. They are not concealed."),
  mounts: folders.describe("Folders that it may read, as absolute paths"),
  hosts: hosts.describe("Hosts that it may reach, besides [the allow-list](sandbox.md#the-allow-list)"),
  secrets: z
    .array(variableName)
    .default([])
    .describe("Names of the worker's variables that are passed into the sandbox"),
  accounts: z.record(harnessName, account).default({}).describe("[Named sign-ins](harnesses.md#sign-in)"),
  api: optional(
    z.enum(APIS),
    "With it, `acp` and `command` get the proxy's address and token in that provider's usual variables",
    "By type and model",
  ),
  permissions: z
    .enum(["allow", "ask"])
    .default("allow")
    .describe("With `ask`, it asks for [permission](harnesses.md#permissions), whatever a repository says"),
};

const entry = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.enum(["command", "acp"]).describe("`command` for any program, or `acp` for any ACP agent"),
    command: command.describe("The program and its arguments"),
    ...common,
  }),
  z.strictObject({
    type: z.enum(HARNESS_TYPES).describe("A harness that Coppice has a driver for"),
    command: optional(command, "The program and its arguments", "The type's own"),
    ...common,
  }),
]);

export const harnessSchema = entry
  .superRefine(checkEffort)
  .refine(({ type, context }) => context === undefined || TYPES_WITH_CONTEXT.includes(type), {
    path: ["context"],
    error: "left out, since only Claude Code, Codex, OpenCode and Pi take it",
  });

export const mcpServerSchema = z.union([
  z.strictObject({
    command: command.describe("The program and its arguments. It runs in the agent's sandbox."),
    env: env.describe("Variables with their values, which the agent shares"),
    mounts: folders.describe("Folders that it and the agent may read"),
    hosts: hosts.describe("Hosts that it and the agent may reach"),
  }),
  z.strictObject({
    url: url.describe("The server's address. Its host is allowed without an entry."),
    headers: z.record(z.string(), z.string()).default({}).describe("Sent with each request"),
  }),
]);

export const priceSchema = z.strictObject({
  input: dollarsOrZero.describe("Dollars for a million tokens of input"),
  output: dollarsOrZero.describe("Dollars for a million tokens of output"),
  "cache-read": optional(
    dollarsOrZero,
    "Dollars for a million tokens that are read from the cache",
    "As `input`",
  ),
  "cache-write": optional(
    dollarsOrZero,
    "Dollars for a million tokens that are written to the cache",
    "As `input`",
  ),
});

export type Api = (typeof APIS)[number];
export type AccountEntry = z.output<typeof account>;
export type HarnessEntry = z.output<typeof harnessSchema>;
/** An entry whose program is known. */
export type HarnessConfig = HarnessEntry & { command: string[] };
export type McpServer = z.output<typeof mcpServerSchema>;
export type Price = z.output<typeof priceSchema>;
