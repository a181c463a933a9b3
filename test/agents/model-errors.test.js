import { mkdirSync, readdirSync, readFileSync, statSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { classifyConnectionError } from "../../src/agents/model-proxy/classify.ts";
import { folder, serve } from "../sandbox/fixtures.js";
import { SUCCESS, startApi, startProxy, reply, SECRET, sse } from "./model-fixtures.js";

const HOUR = 3_600_000;
const RESET = 2_000_000_000;
const hangUp = (response) => response.destroy();
const error = (status, fields, headers) => reply({ error: fields }, status, headers);
const inAbout = (time) => expect.toSatisfy((at) => Math.abs(at - Date.now() - time) < 20_000);

test("overload, a lost connection and a short 429 are retried, and only the reply is charged", async () => {
  const answers = [error(529), hangUp, error(429, {}, { "retry-after": "0.2" }), SUCCESS];
  const { ask, notices, charges, failures } = await startProxy("anthropic", answers, { delays: [1, 1, 1] });
  const began = performance.now();
  const answer = await ask();
  expect(await answer.json()).toHaveProperty("usage");
  expect(performance.now() - began).toBeGreaterThan(190);
  expect(notices).toEqual([
    "The model's API answered 529. Trying again in 0.1 s.",
    "The model's API is out of reach (socket hang up). Trying again in 0.1 s.",
    "The model's API answered 429. Trying again in 0.2 s.",
  ]);
  expect(charges).toHaveLength(1);
  expect(failures).toEqual([]);
});

test("closing does not wait for a retry", async () => {
  const { ask, notices, proxy, charges } = await startProxy("anthropic", [error(529)], { delays: [30_000] });
  const asked = ask().catch(() => "cut off");
  await expect.poll(() => notices).toHaveLength(1);
  const began = performance.now();
  await proxy.close();
  expect(performance.now() - began).toBeLessThan(10_000);
  expect([await asked, ...charges]).toEqual(["cut off"]);
});

const limited = (resetsAt, said) => ({ kind: "limited", resetsAt, said });
const failed = (text) => ({ kind: "failed", reason: expect.stringContaining(text), log: expect.any(String) });
const overloaded = (cause) => ({ kind: "overloaded", cause });
const HUNG_UP = "no answer (socket hang up); if it lasts, check the account's url in server.yml";
const REFUSED = failed("it refused the API key in `MY_KEY`");
const NO_CREDIT = failed("no credit left for the API key in `MY_KEY`");
const unified = {
  "anthropic-ratelimit-unified-status": "rejected",
  "anthropic-ratelimit-unified-reset": String(RESET),
};
const spendingLimit = "You have reached your specified API usage limits. Back on 2033-01-01 at 00:00 UTC.";
const daily = [{ violations: [{ quotaId: "RequestsPerDay" }] }, { retryDelay: "9s" }];

test.each([
  ["anthropic", "lasting overload", 3, error(529), overloaded("it answered 529")],
  ["openai", "no answer", 3, hangUp, overloaded(HUNG_UP)],
  ["openai", "a lasting 429", 3, error(429), limited(inAbout(60_000))],
  ["gemini", "a short delay", 3, error(429, { details: [{ retryDelay: "0.001s" }] }), limited(inAbout(0))],
  ["anthropic", "a usage limit", 1, error(429, {}, unified), limited(RESET * 1000)],
  ["anthropic", "a long retry-after", 1, error(429, {}, { "retry-after": "3600" }), limited(inAbout(HOUR))],
  [
    "anthropic",
    "a spending limit",
    1,
    error(400, { message: spendingLimit }),
    limited(Date.UTC(2033, 0), spendingLimit),
  ],
  [
    "openai",
    "a usage limit",
    1,
    error(429, { type: "usage_limit_reached", resets_at: RESET }),
    limited(RESET * 1000),
  ],
  ["gemini", "a long delay", 1, error(429, { details: [{ retryDelay: "3600s" }] }), limited(inAbout(HOUR))],
  [
    "gemini",
    "a day's quota",
    1,
    error(429, { message: "Retry in 9s.", details: daily }),
    limited(undefined, "Retry in 9s."),
  ],
  [
    "openai",
    "an answer that is not HTTP",
    1,
    ({ socket }) => socket.end("220 Ready\r\n"),
    failed("not answer in HTTP"),
  ],
  ["anthropic", "a bad key", 1, error(401), REFUSED],
  ["gemini", "a bad key", 1, error(400, { details: [{ reason: "API_KEY_INVALID" }] }), REFUSED],
  ["anthropic", "no credit", 1, error(400, { message: "Your credit balance is too low." }), NO_CREDIT],
  ["openai", "no credit", 1, error(429, { code: "insufficient_quota" }), NO_CREDIT],
])("from %s, %s ends the run after %i requests", async (api, _what, sent, answer, failure) => {
  const { ask, upstream, failures, charges } = await startProxy(api, [answer]);
  expect(await (await ask()).json()).toHaveProperty("error.message");
  expect((await ask()).ok).toBe(false);
  expect(failures).toEqual([failure]);
  expect(upstream.requests).toHaveLength(sent);
  expect(charges).toEqual([]);
});

test("an address that speaks no TLS fails at once, and names its variable", async () => {
  const env = { ANTHROPIC_API_KEY: SECRET, ANTHROPIC_BASE_URL: (await serve()).url.replace("http", "https") };
  const { askText, failures, notices } = await startProxy("anthropic", [], { account: null, env });
  await askText();
  expect(failures).toMatchObject([{ reason: expect.stringMatching(/TLS .*EPROTO.*`ANTHROPIC_BASE_URL`/) }]);
  expect(notices).toEqual([]);
});

test.each([
  ["DEPTH_ZERO_SELF_SIGNED_CERT", "unusable"],
  ["UNABLE_TO_VERIFY_LEAF_SIGNATURE", "unusable"],
  ["ERR_SSL_SSLV3_ALERT_BAD_RECORD_MAC", "busy"],
  ["ECONNREFUSED", "busy"],
])("a connection that ends in %s is %s", (code, kind) => {
  expect(classifyConnectionError(Object.assign(new Error(), { code }))).toMatchObject({
    said: code,
    error: { kind },
  });
});

test("a count of tokens that fails ends no run", async () => {
  const { ask, failures, upstream } = await startProxy("anthropic", [error(501)]);
  expect((await ask({}, { path: "/v1/messages/count_tokens" })).status).toBe(501);
  expect(upstream.requests).toHaveLength(1);
  expect(failures).toEqual([]);
});

test("an API that quotes the key, whole or in part, shows it to no one", async () => {
  const [head, tail] = [SECRET.slice(0, 8), SECRET.slice(-4)];
  const message = `Sent:\n${SECRET} (${head}), or sk-***${tail}. It ends in ${tail}`;
  const answers = [
    reply(sse({ delta: `Your key is ${SECRET}` }), 200, { "x-echo": SECRET, "x-request-id": "one" }),
    error(400, { message }, { "x-echo": SECRET }),
    error(401, { message }),
  ];
  const { ask, proxy, failures } = await startProxy("openai", answers);
  const received = [];
  for (const status of [200, 400, 403]) {
    const answer = await ask();
    expect(answer.status).toBe(status);
    received.push({ headers: Object.fromEntries(answer.headers), text: await answer.text() });
  }
  expect(received[0].headers).toHaveProperty("x-request-id");
  expect(JSON.parse(received[1].text).error.message).toBe(
    "Sent:\n[hidden] ([hidden]), or [hidden] It ends in [hidden]",
  );
  expect(failures).toEqual([REFUSED]);
  expect(JSON.stringify([received, failures, proxy.getLastError()])).not.toMatch(
    new RegExp(`${head}|${tail}`),
  );
});

const jwt = (lifetime) =>
  `header.${Buffer.from(JSON.stringify({ exp: (Date.now() + lifetime) / 1000 })).toString("base64url")}.signature`;

/** A ChatGPT login whose access token is good for `lifetime`, and the server that renews it. */
async function login(lifetime, renewal) {
  const tokens = { access_token: jwt(lifetime), refresh_token: "first", id_token: "me", account_id: "team" };
  const file = join(folder({ "auth.json": JSON.stringify({ auth_mode: "chatgpt", tokens }) }), "auth.json");
  const fresh = { access_token: jwt(2 * HOUR), refresh_token: "second" };
  const issuer = await startApi(renewal ?? reply(fresh));
  const settings = { account: { login: file }, env: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: issuer.url } };
  return { file, tokens, fresh, issuer, run: (...answers) => startProxy("openai", answers, settings) };
}

test("three runs renew an expired login once, despite the lock of a dead worker, and save it with mode 600", async () => {
  const { file, tokens, fresh, issuer, run } = await login(-HOUR);
  mkdirSync(`${file}.lock`);
  utimesSync(`${file}.lock`, 0, 0);
  const runs = await Promise.all([run(SUCCESS), run(SUCCESS), run(SUCCESS)]);
  await Promise.all(runs.map(({ askText }) => askText()));

  expect(issuer.bodies).toMatchObject([{ grant_type: "refresh_token", refresh_token: "first" }]);
  for (const { upstream, charges } of runs) {
    const headers = { authorization: `Bearer ${fresh.access_token}`, "chatgpt-account-id": "team" };
    expect(upstream.requests).toMatchObject([{ url: "/gateway/responses", headers }]);
    expect(charges).toMatchObject([{ price: "subscription" }]);
  }
  expect(JSON.parse(readFileSync(file, "utf8"))).toMatchObject({
    auth_mode: "chatgpt",
    tokens: { ...tokens, ...fresh },
  });
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(readdirSync(dirname(file))).toEqual(["auth.json"]);
});

test("a login that is refused before it expires is renewed, but only once for a request", async () => {
  const { issuer, run } = await login(HOUR);
  const { ask, failures } = await run(SUCCESS, error(401), SUCCESS, error(401));
  expect([(await ask()).status, issuer.bodies.length]).toEqual([200, 0]);
  expect([(await ask()).status, issuer.bodies.length]).toEqual([200, 1]);
  expect([(await ask()).status, issuer.bodies.length]).toEqual([403, 2]);
  expect(failures).toEqual([failed("it refused the ChatGPT login in")]);
});

test("a login that cannot be renewed fails the run, and its file stays as it was", async () => {
  const { file, tokens, run } = await login(-HOUR, error(401, { code: "refresh_token_reused" }));
  const { askText, failures, upstream } = await run(SUCCESS);
  await askText();
  expect(failures).toEqual([failed(`could not renew the ChatGPT login in \`${file}\`. Run \`codex login\``)]);
  expect(upstream.requests).toEqual([]);
  expect(JSON.parse(readFileSync(file, "utf8")).tokens).toEqual(tokens);
});
