import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { getSignInVariables, resolveCredentials } from "../../src/agents/accounts.ts";
import { DRIVERS } from "../../src/agents/harnesses.ts";
import { readRequest } from "../../src/agents/model-proxy/request.ts";
import { parseConfig } from "../../src/config/read/parse.ts";
import { harnessSchema } from "../../src/config/schema/harnesses.ts";
import { serverSchema } from "../../src/config/schema/server.ts";
import { folder } from "../sandbox/fixtures.js";
import { reply, SECRET, startProxy, SUCCESS } from "./model-fixtures.js";

const url = "http://127.0.0.1:1/v1";
const resolve = (entry, env = {}, model) =>
  resolveCredentials(DRIVERS[entry.type], { command: ["true"], ...harnessSchema.parse(entry) }, model, env);
const withAccount = (one, type = "opencode") => ({ type, accounts: { one } });
const ANTHROPIC = "https://api.anthropic.com/";
const opencode = { type: "opencode" };
const relay = { OPENAI_API_KEY: "a", OPENAI_BASE_URL: url };
const gateway = { ANTHROPIC_AUTH_TOKEN: "a", ANTHROPIC_BASE_URL: url };
const chat = { url, protocol: "chat-completions" };

test.each([
  ["openai/gpt-5.5", opencode, { OPENAI_API_KEY: "a" }, "openai", "gpt-5.5"],
  ["google/gemma-3", opencode, { GEMINI_API_KEY: "a" }, "gemini", "gemma-3"],
  ["openai/gpt-5.5", opencode, relay, "openai", "gpt-5.5"],
  ["openai/openai/gpt-5.5", opencode, relay, "openai", "openai/gpt-5.5"],
  ["openai/gpt-oss-120b", opencode, relay, "openai", "openai/gpt-oss-120b"],
  ["google/gemma-3", { ...opencode, api: "openai" }, relay, "openai", "google/gemma-3"],
  ["openai/gpt-5.5", { type: "codex" }, relay, "openai", "openai/gpt-5.5"],
  ["openai/gpt-5.5", opencode, gateway, "anthropic", "openai/gpt-5.5"],
  ["openai/gpt-5.5", opencode, { ...gateway, OPENAI_API_KEY: "b" }, "openai", "gpt-5.5"],
  [
    "openai/gpt-5.5",
    withAccount({ key: "KEY", api: "openai", url }),
    { KEY: "a" },
    "openai",
    "openai/gpt-5.5",
  ],
  ["anthropic/claude-sonnet-4.6", withAccount(chat, "pi"), {}, "openai", "anthropic/claude-sonnet-4.6"],
])("%s in %j with %j goes to the %s API as %s", (model, entry, env, api, sent) => {
  expect(resolve(entry, env, model)).toMatchObject({ account: { api }, model: sent });
});

test.each([
  [
    { type: "claude" },
    { ANTHROPIC_AUTH_TOKEN: "a" },
    /needs its gateway's address. Set `ANTHROPIC_BASE_URL`/,
  ],
  [{ type: "claude" }, { ...gateway, ANTHROPIC_BASE_URL: ANTHROPIC }, /needs its gateway's address/],
  [withAccount({ bearer: "TOKEN" }, "claude"), { TOKEN: "a" }, /Give it a `url`/],
  [{ type: "claude" }, { CLAUDE_CODE_USE_BEDROCK: "1" }, /does not reach Claude Code.*models\.md/],
  [{ type: "claude", env: { CLAUDE_CODE_USE_VERTEX: "0" } }, {}, /has no key/],
  [{ ...withAccount({ url }, "claude"), env: { CLAUDE_CODE_USE_VERTEX: "1" } }, {}, /Remove one of the two/],
  [withAccount({ url }), {}, /Set `api`.*`protocol: chat-completions`/],
  [withAccount({ ...chat, api: "gemini" }), {}, /is for the openai API, and the account is for the gemini/],
])("%j with %j has no sign-in, and says why", (entry, env, problem) => {
  expect(resolve(entry, env)).toEqual({ problem: expect.stringMatching(problem) });
});

test("a gateway's token is not sent to the provider, and the demo passes it on", () => {
  const entry = { type: "claude" };
  for (const address of [undefined, ANTHROPIC]) {
    const { signIn } = resolve(entry, { ...gateway, ANTHROPIC_BASE_URL: address, ANTHROPIC_API_KEY: "b" });
    expect(signIn.description).toBe("the API key in `ANTHROPIC_API_KEY`");
  }
  expect(getSignInVariables(DRIVERS.claude, harnessSchema.parse(entry))).toContain("ANTHROPIC_AUTH_TOKEN");
});

test.each([
  [withAccount({}), /exactly one of `key`, `bearer`/],
  [withAccount({ key: "A", bearer: "B" }), /exactly one of `key`, `bearer`/],
  [withAccount({ bearer: "sk-secret", url }), /the name of a variable/],
  [withAccount({ token: "A", protocol: "chat-completions" }), /is a subscription/],
  [withAccount({ bearer: "A", protocol: "vertex", url }), /locations\/LOCATION/],
  [{ type: "pi", context: 128 }, /at least 16000 tokens/],
  [{ type: "gemini", context: "64K" }, /only Claude Code, Codex, OpenCode and Pi/],
])("%j is a mistake in server.yml", (mine, message) => {
  expect(() => parseConfig(serverSchema, JSON.stringify({ harnesses: { mine } }), "server.yml")).toThrow(
    message,
  );
});

test("an account with no key sends none, and says what to add if the server wants one", async () => {
  const answers = [SUCCESS, reply({ error: { message: "Sign in first..." } }, 401)];
  const { askText, upstream, failures } = await startProxy("openai", answers, { account: {} });
  await askText();
  await askText();
  expect(upstream.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
  expect(failures[0].reason).toContain("Give the account a `key` or a `bearer`");
  expect(failures[0].log).toContain("Sign in first...");
});

test("a `bearer-command` runs once for many requests, and again when its token is refused", async () => {
  const count = join(folder({ count: "" }), "count");
  const account = { "bearer-command": ["/bin/sh", "-c", `echo >>${count}; echo token-$(wc -l <${count})`] };
  let valid = "Bearer token-1";
  const answer = (response, { headers }) =>
    (headers.authorization === valid ? SUCCESS : reply({}, 401))(response);
  const { askText, charges, failures } = await startProxy("anthropic", [answer], { account });
  await Promise.all([askText(), askText()]);
  valid = "Bearer token-2";
  await Promise.all([askText(), askText()]);
  expect([failures, charges.length, readFileSync(count, "utf8")]).toEqual([[], 4, "\n\n"]);
});

test("runs share a `bearer-command`'s token, and a failed renewal does not end a run whose token still works", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const files = folder({ count: "", token: "first" });
  const command = ["/bin/sh", "-c", `echo >>${files}/count; cat ${files}/token`];
  const config = harnessSchema.parse(withAccount({ url, "bearer-command": command }, "claude"));
  const startRun = () => resolveCredentials(DRIVERS.claude, config, undefined, {}).account;
  const runs = [startRun(), startRun(), startRun()];
  const [first] = await Promise.all(runs.map((run) => run.getCredential()));
  expect([first.secret, readFileSync(join(files, "count"), "utf8")]).toEqual(["first", "\n"]);

  writeFileSync(join(files, "token"), "");
  vi.advanceTimersByTime(6 * 60_000);
  expect(await runs[0].getCredential()).toEqual(first);
  expect(await startRun().getCredential()).toHaveProperty("expired");
  expect(await runs[1].getCredential(first)).toHaveProperty("expired");
  writeFileSync(join(files, "token"), "second");
  expect(await runs[0].getCredential()).toMatchObject({ secret: "second" });
});

test.each([
  ["anthropic", {}, /adds `\/v1\/messages` to that address\.$/],
  ["openai", {}, /adds `\/responses` to that address\. .*`protocol: chat-completions`/],
  ["openai", { protocol: "chat-completions" }, /adds `\/chat\/completions` to that address\.$/],
])("a 404 of a server with the %s API and %j says how its address is used", async (api, account, advice) => {
  const { askText, proxy } = await startProxy(api, [reply({}, 404)], { account });
  await askText();
  await expect.poll(proxy.getLastError).toBeDefined();
  expect(proxy.getLastError().reason).toMatch(advice);
});

test.each([
  [["/no/such/program"], "was not found"],
  [["/bin/sh", "-c", `echo ${SECRET}; echo ${SECRET} >&2; exit 3`], "ended with code 3"],
  [["/bin/sh", "-c", `echo Your token:; echo ${SECRET}`], "must print a token, and nothing else"],
])("the `bearer-command` %j fails the run, and its output is not shown", async (command, log) => {
  const account = { "bearer-command": command };
  const { askText, upstream, failures } = await startProxy("anthropic", [SUCCESS], { account });
  await askText();
  expect(failures).toMatchObject([{ kind: "failed", log: expect.stringContaining(log) }]);
  expect(JSON.stringify(failures)).not.toContain(SECRET);
  expect(upstream.requests).toEqual([]);
});

test("on Vertex AI, a model's name cannot lead to another route", async () => {
  const base = "http://127.0.0.1:1/v1/projects/p/locations/global";
  const { account } = resolve(withAccount({ protocol: "vertex", url: base }, "claude"));
  async function getUrl(path, model) {
    const body = [Buffer.from(JSON.stringify({ model }))];
    const incoming = Object.assign(body, { method: "POST", url: `${path}?beta=true`, headers: {} });
    return (await readRequest(incoming, account)).url.href.replace(
      `${base}/publishers/anthropic/models/`,
      "",
    );
  }
  expect(await getUrl("/v1/messages", "claude-haiku-4-5@20251001")).toBe(
    "claude-haiku-4-5@20251001:rawPredict",
  );
  expect(await getUrl("/v1/messages", "../../x:y")).toBe("..%2F..%2Fx%3Ay:rawPredict");
  expect(await getUrl("/v1/messages/count_tokens", "claude")).toBe("count-tokens:rawPredict");
});
