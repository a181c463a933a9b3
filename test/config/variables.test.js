import { expect, test } from "vitest";
import { splitRepositoryEnv } from "../../src/agents/repository-env.ts";
import { harnessSchema } from "../../src/config/schema/harnesses.ts";
import { parseRepositoryConfig } from "../../src/config/read/repository-file.ts";
import { repositorySchema } from "../../src/config/schema/repository.ts";

const read = (text) => parseRepositoryConfig([{ name: ".github/coppice.yml", text }]);

test("numbers and booleans are text, the order does not count, and the result is read again as it is", () => {
  const { env } = read("env: { B: 3, A: false, C: '' }").config;
  expect(JSON.stringify(env)).toBe('{"A":"false","B":"3","C":""}');
  expect(repositorySchema.parse({ env }).env).toEqual(env);
});

test.each([
  ["PATH: /bin", "Coppice sets PATH"],
  ["https_proxy: x", "Coppice sets PATH"],
  ["COPPICE_BRIDGE: x", "Coppice sets PATH"],
  ["A-B: x", "Use letters, digits and underscores"],
  ["A: [1]", "must be text, a number, `true` or `false`, not a list"],
  ['A: "\\0"', "no NUL"],
])("`env` with %s is refused", (line, why) => {
  expect(read(`env:\n  ${line}\n`).problems).toEqual([expect.stringContaining(why)]);
});

test("a harness gets nothing that could redirect it or run code in it", () => {
  const entry = { type: "command", command: ["/opt/aider"], env: { MODE: "a" }, secrets: ["SIGN_IN"] };
  const harmless = ["NODE_ENV", "TZ", "DATABASE_URL", "RUST_BACKTRACE", "PYTHONUNBUFFERED"];
  const others =
    `NODE_OPTIONS LD_PRELOAD BASH_ENV PYTHONPATH BUN_OPTIONS GIT_CONFIG_COUNT npm_config_node_options
    ANTHROPIC_BASE_URL CLAUDE_CONFIG_DIR CODEX_HOME OPENCODE_CONFIG GOOGLE_GEMINI_BASE_URL PI_CODING_AGENT_DIR
    XDG_CONFIG_HOME NODE_EXTRA_CA_CERTS SSL_CERT_FILE MISTRAL_API_KEY AIDER_LOAD MODE SIGN_IN`.split(/\s+/);
  const env = Object.fromEntries([...harmless, ...others].map((name) => [name, "x"]));
  const { given, withheld } = splitRepositoryEnv(harnessSchema.parse(entry), env);
  expect([Object.keys(given), Object.keys(withheld)]).toEqual([harmless, others]);
});
