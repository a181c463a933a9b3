import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { resolveCredentials, getSignInVariables } from "../../src/agents/accounts.ts";
import { DRIVERS, openHarnesses } from "../../src/agents/harnesses.ts";
import { serverSchema } from "../../src/config/schema/server.ts";
import { folder } from "../sandbox/fixtures.js";

const own = { type: "command", command: ["true"] };
const open = (harnesses, env) => openHarnesses(serverSchema.parse({ harnesses }), env);
const signIn = async (entry, env, model) => (await open({ mine: entry }, env)).get("mine").signIn(model);

test("the configured harnesses come in order with their accounts, and then those on PATH", async () => {
  const PATH = folder({ claude: '#!/bin/sh\n: > "$0.ran"', codex: "#!/bin/sh" });
  const accounts = { work: { key: "WORK" }, home: { token: "PLAN" } };
  const harnesses = await open(
    { zed: { type: "claude", accounts }, codex: own },
    { PATH, WORK: "a", PLAN: "b" },
  );

  expect([...harnesses.keys()]).toEqual(["zed", "zed@work", "zed@home", "codex", "claude"]);
  expect(harnesses.get("codex").driver).toBe(DRIVERS.command);
  expect(harnesses.get("zed").config.command).toEqual([join(PATH, "claude")]);
  expect(harnesses.get("zed").signIn()).toEqual(harnesses.get("zed@work").signIn());
  expect(harnesses.get("zed@home").signIn().description).toBe("the subscription token in `PLAN`");
  expect(existsSync(join(PATH, "claude.ran"))).toBe(false);
});

const both = { ANTHROPIC_API_KEY: "a", OPENAI_API_KEY: "b" };
const two = { one: { key: "ANTHROPIC_API_KEY" }, two: { key: "OPENAI_API_KEY", api: "openai" } };

test.each([
  [{ type: "claude" }, { ...both, CLAUDE_CODE_OAUTH_TOKEN: "c" }, undefined, "key", "ANTHROPIC_API_KEY"],
  [
    { type: "claude" },
    { CLAUDE_CODE_OAUTH_TOKEN: "c" },
    undefined,
    "subscription",
    "CLAUDE_CODE_OAUTH_TOKEN",
  ],
  [{ type: "opencode" }, both, "openai/gpt-5.5", "key", "OPENAI_API_KEY"],
  [{ type: "opencode", api: "openai" }, both, undefined, "key", "OPENAI_API_KEY"],
  [{ type: "opencode", accounts: two, model: "openai/gpt-5.5" }, both, undefined, "key", "OPENAI_API_KEY"],
  [{ ...own, api: "gemini" }, { GEMINI_API_KEY: "a" }, undefined, "key", "GEMINI_API_KEY"],
  [{ ...own, accounts: { one: { token: "PLAN" } } }, { PLAN: "a" }, undefined, "subscription", "PLAN"],
  [{ ...own, secrets: ["MINE"] }, { MINE: "a" }, undefined, "own", "MINE"],
])("%j with %j and the model %s signs in as %s, with %s", async (entry, env, model, kind, variable) => {
  expect(await signIn(entry, env, model)).toMatchObject({
    kind,
    description: expect.stringContaining(variable),
  });
});

test.each([
  [{ type: "claude" }, { ANTHROPIC_API_KEY: " " }, /`ANTHROPIC_API_KEY` or `CLAUDE_CODE_OAUTH_TOKEN`/],
  [{ ...own, api: "anthropic" }, { CLAUDE_CODE_OAUTH_TOKEN: "c" }, /Set `ANTHROPIC_API_KEY` in/],
  [{ type: "claude", accounts: { one: { key: "WORK" } } }, both, /`WORK` is not set/],
  [{ type: "claude" }, { ANTHROPIC_API_KEY: "a\nb" }, /a character that no key has/],
  [{ type: "claude" }, { ...both, ANTHROPIC_BASE_URL: "gateway" }, /`ANTHROPIC_BASE_URL` is not an http/],
  [{ type: "claude", api: "openai" }, both, /cannot use the openai API/],
  [{ type: "opencode", accounts: { one: { token: "PLAN" } } }, { PLAN: "a" }, /cannot use a `token`/],
  [
    { type: "codex", accounts: { one: { login: "/no/auth.json" } } },
    both,
    /`\/no\/auth.json` cannot be read/,
  ],
  [{ ...own, accounts: { one: { key: "WORK" } } }, { WORK: "a" }, /Set `api`/],
  [{ ...own, secrets: ["MINE"] }, {}, /needs `MINE`/],
])("%j with %j has no sign-in, and says why", async (entry, env, problem) => {
  expect(await signIn(entry, env)).toEqual({ problem: expect.stringMatching(problem) });
});

test("a sign-in's id depends on its secret, and not on the harness or the variable", async () => {
  const env = { ANTHROPIC_API_KEY: "secret", SAME: "secret", OTHER: "another" };
  const idWith = async (key) => (await signIn({ type: "opencode", accounts: { one: { key } } }, env)).id;
  const { id } = await signIn({ type: "claude" }, env);
  expect(id).toMatch(/^[\da-f]{16}$/);
  expect(await idWith("SAME")).toBe(id);
  expect(await idWith("OTHER")).not.toBe(id);
});

test("a ChatGPT login is not sent to the gateway that is set for keys", async () => {
  const tokens = { access_token: "a", refresh_token: "b", account_id: "c" };
  const login = join(folder({ "auth.json": JSON.stringify({ tokens }) }), "auth.json");
  const env = { OPENAI_BASE_URL: "http://127.0.0.1/v1" };
  const { driver, config } = (await open({ mine: { type: "codex", accounts: { one: { login } } } }, env)).get(
    "mine",
  );
  expect(resolveCredentials(driver, config, undefined, env).account.url).toBe(
    "https://chatgpt.com/backend-api/codex",
  );
});

test("a harness that cannot use the proxy is given its hosts, and its account's key by the name that it reads", async () => {
  const entry = { type: "cursor", accounts: { work: { key: "WORK" } } };
  const { driver, config } = (await open({ mine: entry }, {})).get("mine@work");
  expect(config.hosts).toEqual(driver.direct.hosts);
  expect(getSignInVariables(driver, config)).toEqual(["WORK"]);
  expect(resolveCredentials(driver, config, undefined, { WORK: "a" })).toMatchObject({
    signIn: { kind: "own" },
    secrets: { CURSOR_API_KEY: "a" },
  });
});
