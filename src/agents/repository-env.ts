import { basename } from "node:path";
import type { HarnessConfig } from "../config/schema/harnesses.ts";

const WITHHELD = [
  // These make a loader, a runtime, a shell or git run other code, or read other settings.
  /^(LD|DYLD|GLIBC|GCONV|MALLOC|OPENSSL|BUN|DENO|JSC|ELECTRON|COREPACK|NPM|PNPM|YARN|UV|PIP|PIPX|GEM|BUNDLE)_/,
  /^(GIT|SSH|XDG|RIPGREP|DOTNET|CORECLR|JDK|DOTENV|TAR|PYENV|RUSTUP)_/,
  /^(NODE_(?!ENV$)|PYTHON(?!(UNBUFFERED|DONTWRITEBYTECODE|HASHSEED)$)|PERL|RUBY|_?JAVA_|BASH|ZSH|LESS)/,
  /^(ENV|SHELL|SHELLOPTS|ZDOTDIR|IFS|CDPATH|PS\d|PROMPT_COMMAND|CLASSPATH|LOCPATH|NLSPATH|GODEBUG)$/,
  /^(EDITOR|VISUAL|PAGER|BROWSER|HOSTALIASES|LOCALDOMAIN|RES_OPTIONS|PWD)$/,
  // These belong to a harness or a model's provider.
  /^_*(ANTHROPIC|CLAUDE|OPENAI|CHATGPT|CODEX|GEMINI|GOOGLE|GCLOUD|VERTEX|CLOUD_ML|CODE_ASSIST|OPENCODE|CURSOR)/,
  /^(PI|AWS|AZURE|BEDROCK|OPENROUTER|OLLAMA|LITELLM|LLM|MCP|ACP|OTEL|SANDBOX|SEATBELT|DISABLE|ENABLE|USE|MAX)_/,
  /^(IS_SANDBOX|SANDBOX|DEBUG|DEV|API_TIMEOUT_MS)$/,
  // These could set the key, model address, proxy or trusted certificates of any program.
  /(^|_)(API_?KEY|(AUTH|ACCESS|OAUTH)_TOKEN|BASE_URL|API_(BASE|URL|HOST)|ENDPOINT|MODEL)$/,
  /PROXY$|^SSL|_CA_?(BUNDLE|INFO|CERTS)$/,
];

/**
 * Splits a repository's `env` into what a harness gets and what it does not. The harness talks to the model and
 * enforces permissions, so it must not get a variable that could redirect it or run code in it.
 */
export function splitRepositoryEnv(config: HarnessConfig, env: Record<string, string> = {}) {
  // By convention, a program's variables start with its name.
  const prefix = /^[A-Z\d]+/.exec(basename(config.command[0] ?? "").toUpperCase())?.[0];
  const isWithheld = (name: string) =>
    name in config.env ||
    config.secrets.includes(name) ||
    (name !== "NODE_ENV" && name.startsWith(`${prefix}_`)) ||
    WITHHELD.some((pattern) => pattern.test(name.toUpperCase()));
  const entries = Object.entries(env);
  return {
    given: Object.fromEntries(entries.filter(([name]) => !isWithheld(name))),
    withheld: Object.fromEntries(entries.filter(([name]) => isWithheld(name))),
  };
}
