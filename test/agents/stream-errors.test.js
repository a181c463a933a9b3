import { expect, test } from "vitest";
import { answerWithTrouble } from "../../demo/model/trouble.ts";
import { classifyReply } from "../../src/agents/model-proxy/classify.ts";
import { readOpening } from "../../src/agents/model-proxy/opening.ts";
import { findCapEnd } from "../../src/agents/model-proxy/waits.ts";
import { deferred, reply, ROUTES, SECRET, sse, startProxy, SUCCESS } from "./model-fixtures.js";

const STREAMS = [...Object.entries(ROUTES), ["openai", "/v1/chat/completions"]];

/** A proxy whose API gives these answers in turn, where an object is the scripted model's trouble. */
async function startWith(api, path, ...answers) {
  const request = { api, url: new URL(path, "http://model"), model: "small", body: { stream: true } };
  const toAnswer = (trouble) => {
    const { text, status, headers } = answerWithTrouble(trouble, request);
    return reply(text, status, headers);
  };
  const proxy = await startProxy(
    api,
    answers.map((answer) => (typeof answer === "function" ? answer : toAnswer(answer))),
  );
  return { ...proxy, askText: (body) => proxy.askText(body, { path }) };
}

test.each(STREAMS)(
  "%s %s: an error before output is free, and the harness sees none of it",
  async (api, path) => {
    const errors = ["overloaded", "unknown"].map((fails) => ({ fails, inStream: true }));
    const { askText, charges, upstream, proxy } = await startWith(api, path, ...errors, SUCCESS);
    expect(JSON.parse(await askText())).toHaveProperty("usage");
    expect([upstream.requests.length, charges.length]).toEqual([3, 1]);
    expect(proxy.getLastError()).toBeUndefined();
  },
);

test.each(STREAMS)("%s %s: an error after output is charged and passed on", async (api, path) => {
  const late = { fails: "unknown", inStream: true, after: "x".repeat(40) };
  const { askText, charges, upstream, proxy, failures } = await startWith(api, path, late, SUCCESS);
  expect(await askText()).toMatch(/x{40}[^]*Something new/);
  expect(upstream.requests).toHaveLength(1);
  expect(charges).toHaveLength(1);
  expect(charges[0].output).toBeGreaterThanOrEqual(10);
  expect(proxy.getLastError()).toEqual({
    kind: "overloaded",
    cause: "it sent an error: Something new went wrong.",
  });
  await askText();
  expect([proxy.getLastError(), ...failures]).toEqual([undefined]);
});

test.each(STREAMS)(
  "%s %s: a full context is free, and it and a refusal reach the harness",
  async (api, path) => {
    const answers = [{ fails: "full-context", inStream: true }, SUCCESS, { refuses: "Not this." }];
    const { askText, charges, reserved, proxy, failures } = await startWith(api, path, ...answers);
    expect(await askText({ tools: [{}] })).toMatch(/too long|exceeds/);
    expect([...charges, ...reserved]).toEqual([]);
    // A title that succeeds does not hide the agent's error.
    await askText();
    expect(proxy.getLastError().reason).toMatch(/no longer fits.*(too long|exceeds)/);
    expect(proxy.getLastError().reason.includes("`context` in server.yml")).toBe(api === "openai");
    expect(await askText({ tools: [{}] })).toContain("Not this.");
    expect(proxy.getLastError().reason).toContain("refused the task");
    expect(failures).toEqual([]);
  },
);

test.each(STREAMS)("%s %s: no credit ends the run at once, also inside a stream", async (api, path) => {
  const { askText, charges, upstream, failures } = await startWith(api, path, {
    fails: "no-credit",
    inStream: true,
  });
  await askText();
  expect(failures).toMatchObject([{ reason: expect.stringMatching(/no credit left.*The provider said/) }]);
  expect([upstream.requests.length, charges.length]).toEqual([1, 0]);
});

test("a reply that is cut off is tried again before output, and charged after it", async () => {
  const cutOff = (event) => (response) => response.write(sse(event), () => response.destroy());
  const answers = [cutOff({ type: "response.created" }), cutOff({ delta: "Hel" })];
  const { askText, proxy, charges, notices } = await startProxy("openai", answers);
  await expect(askText()).rejects.toThrow("terminated");
  expect(notices).toHaveLength(1);
  expect(proxy.getLastError()).toEqual({ kind: "overloaded", cause: "its reply was cut off" });
  expect(charges).toMatchObject([{ output: 1 }]);
});

test("hidden reasoning is output, as are the tokens that a failed response reports", async () => {
  const failure = (usage) => ({
    type: "response.failed",
    response: { error: { code: "server_error" }, usage },
  });
  const answers = [
    sse({ type: "response.output_item.done", item: { type: "reasoning" } }, failure(null)),
    sse(failure({ input_tokens: 70, output_tokens: 30 })),
  ];
  const { askText, charges, notices } = await startProxy(
    "openai",
    answers.map((text) => reply(text)),
  );
  for (const text of answers) expect(await askText()).toBe(text);
  expect(charges).toMatchObject([{ output: 0 }, { input: 70, output: 30 }]);
  expect(notices).toEqual([]);
});

test.each([
  ["JSON", "openai", JSON.stringify({ error: { code: 502, message: "No provider." } })],
  ["a string", "openai", sse({ error: "No provider." })],
  ["a string", "anthropic", sse({ error: "No provider." })],
  ["a flat event", "openai", sse({ type: "error", code: null, message: "No provider." })],
])("a gateway's error with status 200 is free as %s, over %s's API", async (_form, api, text) => {
  const { askText, charges, reserved, failures } = await startProxy(api, [reply(text)]);
  await askText();
  expect(failures).toEqual([{ kind: "overloaded", cause: "it sent an error: No provider." }]);
  expect([...charges, ...reserved]).toEqual([]);
});

test("a gateway's status inside a stream of Anthropic's API counts as that status", async () => {
  const answer = reply(sse({ error: { type: "None", code: "429", message: "Try again in 90s." } }));
  const { askText, failures } = await startProxy("anthropic", [answer]);
  await askText();
  expect(failures).toMatchObject([{ kind: "limited", said: "Try again in 90s." }]);
});

test("a reply that is slow to give output is not held for long, and loses nothing", async () => {
  const output = deferred();
  async function* slow() {
    yield { text: "opening" };
    yield await output.opened;
    yield { text: "end" };
  }
  const { chunks } = await readOpening(slow(), 1);
  output.open({ text: "output" });
  const texts = [];
  for await (const { text } of chunks) texts.push(text);
  expect(texts).toEqual(["opening", "output", "end"]);
});

function classify(api, status, error, headers = {}) {
  const body = { error: typeof error === "string" ? { message: error } : error };
  return classifyReply({ api }, { status, headers, body }, { status, text: JSON.stringify(body) }, SECRET);
}
const relayed = (raw) => ({
  message: "Provider returned error",
  metadata: { raw: typeof raw === "string" ? raw : JSON.stringify(raw) },
});
const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000);

test.each([
  ["openai", "Please try again in 1.054s.", {}, 1054],
  ["openai", "Please try again in 28ms. Visit the docs.", {}, 28],
  ["openai", "Please try again in 1h2m3.5s.", {}, 3_723_500],
  ["openai", "Please retry after 20 seconds.", {}, 20_000],
  ["openai", "Try again in 2 minutes.", { "retry-after": "1" }, 120_000],
  ["openai", "", { "retry-after-ms": "250" }, 250],
  ["openai", "Try again in 5 different ways.", { "retry-after": "-1", "retry-after-ms": "soon" }, undefined],
  ["openai", "", { "x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "6m0s" }, 360_000],
  ["openai", "", { "x-ratelimit-remaining-tokens": "9", "x-ratelimit-reset-tokens": "6m0s" }, undefined],
  [
    "openai",
    "Try again in 2s",
    { "x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "6m0s" },
    2000,
  ],
  ["gemini", { message: "Please retry in 57.2193s.", details: [{ retryDelay: "57s" }] }, {}, 57_219],
])("%s's 429 %j with %j waits %s ms", (api, error, headers, wait) => {
  expect(classify(api, 429, error, headers).error).toEqual({ kind: "busy", wait });
});

test.each([
  ["retry-after", (time) => time.toUTCString()],
  ["anthropic-ratelimit-input-tokens-reset", (time) => time.toISOString()],
  ["x-ratelimit-reset", (time) => String(time.getTime())],
])("the header %s may hold a time", (name, format) => {
  const headers = { [name.replace("reset", "remaining")]: "0", [name]: format(inSeconds(600)) };
  expect(classify("anthropic", 429, "", headers).error.wait / 1000).toBeCloseTo(600, -1);
});

test.each([
  ["openai", 429, "Request too large for gpt-5.5: Limit 30000, Requested 45000.", "too-large"],
  ["openai", 429, "Request too large for gpt-5.5: Limit 0, Requested 45000.", "no-quota"],
  [
    "gemini",
    429,
    { message: "Quota exceeded, limit: 0, model: pro", details: [{ retryDelay: "9s" }] },
    "no-quota",
  ],
  ["gemini", 429, "Quota exceeded, limit: 0.5, model: pro", "busy"],
  ["openai", 429, { type: "insufficient_quota", code: "credit_balance_exhausted" }, "no-credit"],
  ["openai", 429, { type: "insufficient_quota", code: "organization_spend_limit_exceeded" }, "limited"],
  ["gemini", 429, "Your project has exceeded its monthly spending cap.", "limited"],
  ["anthropic", 429, { details: { error_code: "enforced_spend_limit_reached" } }, "limited"],
  ["anthropic", 413, { type: "request_too_large", message: "Request too large" }, "other"],
  ["anthropic", 400, "Output blocked by content filtering policy", "declined"],
  ["openai", 400, { code: "invalid_prompt" }, "declined"],
  ["openai", 500, "the request exceeds the available context size", "full-context"],
  ["openai", 400, "This model's maximum context length is 8192 tokens.", "full-context"],
  ["anthropic", 429, { type: "budget_exceeded", message: "Ask the platform team." }, "no-credit"],
  ["openai", 400, "Budget has been exceeded! Current cost: 26.075, Max budget: 25", "no-credit"],
  ["openai", 403, "Key limit exceeded (total limit).", "no-credit"],
  ["openai", 400, "Encrypted content is not supported.", "unreadable"],
  [
    "openai",
    400,
    relayed({ error: { message: "prompt is too long: 9 tokens > 8 maximum" } }),
    "full-context",
  ],
])("%s's %i %j is %s", (api, status, error, kind) => {
  expect(classify(api, status, error).error.kind).toBe(kind);
});

test.each([
  ["Back on 2033-03-01 at 08:00 UTC.", "2033-02-01", Date.UTC(2033, 2, 1, 8)],
  ["No date.", "2033-12-15", Date.UTC(2034, 0)],
  ["No date.", "2033-12-01", undefined],
])("the cap %j, met on %s, ends at %s", (message, day, end) => {
  expect(findCapEnd(message, new Date(day))).toBe(end);
});

test.each([
  ["OpenRouter's text", { error: relayed("Busy upstream.") }, "Provider returned error: Busy upstream."],
  ["OpenRouter's JSON", { error: relayed({ error: { message: "No." } }) }, "Provider returned error: No."],
  ["Vertex AI's list", [{ error: { code: 429, message: "Quota exceeded." } }], "Quota exceeded."],
  ["Bedrock's message", { message: "Too many requests." }, "Too many requests."],
])("the provider's words are found in %s", (_form, body, said) => {
  const answer = { status: 429, headers: {}, body, text: JSON.stringify(body) };
  expect(classifyReply({ api: "anthropic" }, answer, answer, SECRET)).toMatchObject({
    said,
    isRateLimit: true,
  });
});

test("the provider's words are one short line, with no key and no organisation", () => {
  const message = `Key ${SECRET}\nof org-Ab12Cd34Ef56Gh78Ij90Kl12 failed. ${"Sorry. ".repeat(200)}`;
  const { said, log } = classify("openai", 400, message);
  expect(said).toMatch(/^Key \[hidden\] of \[hidden\] failed\. (Sorry\. ){60,70}…$/);
  expect(log).not.toMatch(/org-|sk-/);
});
