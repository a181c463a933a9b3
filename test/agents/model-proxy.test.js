import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { findRate } from "../../src/agents/model-proxy/prices.ts";
import { SUCCESS, deferred, startProxy, reply, ROUTES, SECRET, sse } from "./model-fixtures.js";

const START = { type: "message_start", message: { usage: { input_tokens: 700, output_tokens: 1 } } };
const textDelta = (text) => ({ type: "content_block_delta", delta: { text } });
const END = [{ type: "message_delta", usage: { output_tokens: 50 } }, { type: "message_stop" }];

test.each([
  ["anthropic", "key", "?beta=true", "/v1/messages?beta=true", { "x-api-key": SECRET }],
  ["anthropic", "token", "", "/v1/messages", { authorization: `Bearer ${SECRET}` }],
  ["openai", "key", "", "/responses", { authorization: `Bearer ${SECRET}` }],
  ["gemini", "key", "&key=TOKEN&fields=candidates", ROUTES.gemini, { "x-goog-api-key": SECRET }],
])("the token is swapped for the %s %s", async (api, field, query, route, credential) => {
  const { upstream, proxy, ask } = await startProxy(api, [SUCCESS], { account: { [field]: "MY_KEY" } });
  const { token } = proxy.access;
  const headers = { "openai-project": "another", "x-codex-exclude": "another", "user-agent": "mine" };
  if (api !== "gemini") headers["x-api-key"] = token;
  expect((await ask({}, { path: ROUTES[api] + query.replace("TOKEN", token), headers })).status).toBe(200);
  expect(upstream.requests).toMatchObject([
    { url: `/gateway${route}`, headers: { ...credential, "user-agent": "mine" } },
  ]);
  expect(JSON.stringify(upstream.requests)).not.toMatch(/coppice-|another/);
});

test("a request with no token, for another route, or that cannot be metered is not forwarded", async () => {
  const { upstream, proxy, ask, budgetChecks } = await startProxy("openai", [SUCCESS]);
  const compressed = { authorization: `Bearer ${proxy.access.token}`, "content-encoding": "gzip" };
  const claude = await startProxy("anthropic", [SUCCESS]);
  const answers = await Promise.all([
    ask({}, { headers: { authorization: `Bearer ${claude.proxy.access.token}` } }),
    ask({}, { path: "/v1/batches" }),
    ask({}, { method: "PUT" }),
    ask({}, { headers: compressed, body: gzipSync('{"model":"small"}') }),
    ask({}, { body: Buffer.alloc(32 * 2 ** 20 + 1) }),
    ask({}, { body: "not JSON" }),
    ask({ model: undefined }),
    ask({ background: true }),
    claude.ask({ speed: "fast" }),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([401, 404, 404, 415, 413, 400, 400, 400, 400]);
  expect((await answers[7].json()).error.message).toContain("`background`");
  expect([...upstream.requests, ...claude.upstream.requests, ...budgetChecks]).toEqual([]);
});

const claudeUsage = { input_tokens: 700, cache_read_input_tokens: 300, output_tokens: 50 };
const compaction = [
  { input_tokens: 600, output_tokens: 40 },
  { ...claudeUsage, input_tokens: 100, output_tokens: 10 },
];
const responseUsage = { input_tokens: 1000, input_tokens_details: { cached_tokens: 300 }, output_tokens: 50 };
const chatUsage = {
  prompt_tokens: 1000,
  prompt_tokens_details: { cached_tokens: 300 },
  completion_tokens: 50,
};
const chunks = [
  { candidates: [{ content: { parts: [{ text: "Hé" }] } }], usageMetadata: { promptTokenCount: 1000 } },
  {
    candidates: [{ finishReason: "STOP" }],
    usageMetadata: {
      promptTokenCount: 1000,
      cachedContentTokenCount: 300,
      candidatesTokenCount: 20,
      thoughtsTokenCount: 30,
    },
  },
];

test.each([
  [
    "anthropic",
    "a stream",
    sse({ message: { usage: { ...claudeUsage, output_tokens: 1 } } }, textDelta("é"), ...END),
  ],
  ["anthropic", "JSON", JSON.stringify({ usage: claudeUsage })],
  ["anthropic", "a compaction", JSON.stringify({ usage: { ...compaction[1], iterations: compaction } })],
  ["openai", "a stream", sse({ type: "response.completed", response: { usage: responseUsage } })],
  ["openai", "a compaction", JSON.stringify({ usage: responseUsage }), "/v1/responses/compact"],
  ["openai", "a chat", `${sse({ choices: [], usage: chatUsage })}data: [DONE]\n\n`, "/v1/chat/completions"],
  ["gemini", "a stream", sse(...chunks).replaceAll("\n", "\r\n")],
  ["gemini", "a JSON list", JSON.stringify(chunks, undefined, 1)],
])("from %s, %s arrives as it is, and is charged once", async (api, _form, body, path) => {
  const inPieces = async (response) => {
    const bytes = Buffer.from(body);
    for (let at = 0; at < bytes.length; at += 7) response.write(bytes.subarray(at, at + 7));
    response.end();
  };
  const prices = { "*": { input: 2, output: 10, "cache-read": 1 } };
  const { askText, charges, budgetChecks, proxy } = await startProxy(api, [inPieces], { prices });
  expect(await askText({}, { path })).toBe(body);
  await proxy.close();
  const model = api === "gemini" ? "gemini-2.5-pro" : "small";
  expect(budgetChecks).toEqual([true]);
  expect(charges).toEqual([
    { model, input: 700, output: 50, cacheRead: 300, cacheWrite: 0, price: { dollars: 0.0022 } },
  ]);
});

test("a chat is asked for its usage, and a reply is read though it is compressed", async () => {
  const zipped = (response) =>
    response.setHeader("content-encoding", "gzip").end(gzipSync(sse({ usage: chatUsage })));
  const { askText, upstream, charges } = await startProxy("openai", [zipped]);
  expect(await askText({ stream: true }, { path: "/v1/chat/completions" })).toContain("prompt_tokens");
  expect(upstream.bodies).toEqual([
    { model: "small", stream: true, stream_options: { include_usage: true } },
  ]);
  expect(charges).toMatchObject([{ input: 700, output: 50 }]);
});

test.each([
  ["key", "small", "unpriced"],
  ["token", "claude-sonnet-4-6", "subscription"],
])("with a %s, %s is limited by tokens, and a count of tokens is free", async (field, model, price) => {
  const { askText, budgetChecks, charges } = await startProxy("anthropic", [SUCCESS], {
    account: { [field]: "MY_KEY" },
  });
  await askText({ model });
  expect(await askText({ model }, { path: "/v1/messages/count_tokens" })).toContain("input_tokens");
  expect(budgetChecks).toEqual([false]);
  expect(charges).toMatchObject([{ model, price }]);
});

test("prices are the operator's, and else the published ones, with their tiers and caches", async () => {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const cost = async (model, api, usage, prices = {}) =>
    (await findRate(model, api, prices))?.({ ...none, ...usage });
  const prices = {
    "*": { input: 1, output: 0 },
    "claude-*": { input: 2, output: 0 },
    "claude-sonnet-4-5": { input: 0, output: 0 },
  };
  expect(await cost("claude-sonnet-4-5", "anthropic", { input: 1e6 }, prices)).toBe(0);
  expect(await cost("claude-sonnet-4-6", "anthropic", { cacheRead: 1e6, cacheWrite: 1e6 }, prices)).toBe(4);

  const sonnet = (usage) => cost("claude-sonnet-4-5", "anthropic", usage);
  expect(await sonnet({ input: 1e5 })).toBeCloseTo(0.3);
  expect(await sonnet({ input: 1e5, cacheRead: 2e5 })).toBeCloseTo(0.6 + 0.12);
  expect(await sonnet({ cacheWrite: 1e5, longCacheWrite: 1e5, searches: 10 })).toBeCloseTo(0.6 + 0.1);
  expect(await cost("gpt-5.5", "openai", { output: 1e5, tier: "priority" })).toBeCloseTo(7.5);
  expect(await cost("gpt-6.3-astra", "openai", { input: 1e5, output: 1e5 })).toBeCloseTo(4.8);
  expect(await cost("gpt-6.3-astra", "openai", { input: 1e6, tier: "fast" })).toBeCloseTo(32);
  expect(await cost("constructor", "openai", { input: 1 })).toBeUndefined();
  expect(await cost("gemma-3", "gemini", { input: 1 })).toBeUndefined();
});

test("the last event of a stream waits until the meter has recorded it", async () => {
  const recording = deferred();
  const recorded = deferred();
  const record = () => (recording.open(), recorded.opened);
  const answer = reply(sse(START, textDelta("Hello"), ...END));
  const { ask, askText } = await startProxy("anthropic", [answer, SUCCESS], { meter: { record } });
  let received = "";
  const { body } = await ask();
  const listening = (async () => {
    for await (const text of body.pipeThrough(new TextDecoderStream())) received += text;
  })();
  await recording.opened;
  await askText({}, { path: "/v1/messages/count_tokens" });
  expect(received).toContain("Hello");
  expect(received).not.toContain("message_stop");
  recorded.open();
  await listening;
  expect(received).toContain("message_stop");
});

test("of 20 requests at once, a budget is overshot only by those in flight", async () => {
  const both = deferred();
  let spent = 0;
  const meter = { canSpend: async () => spent < 1, record: async () => void (spent += 1) };
  const held = (response) => both.opened.then(() => SUCCESS(response));
  const { ask, upstream, failures } = await startProxy("anthropic", [held], { meter, requests: 2 });
  const answers = Array.from({ length: 20 }, () => ask());
  await expect.poll(() => upstream.bodies.length).toBe(2);
  both.open();
  const statuses = (await Promise.all(answers)).map(({ status }) => status);
  expect(statuses.toSorted((a, b) => a - b)).toEqual([200, 200, ...Array(18).fill(402)]);
  expect(upstream.requests).toHaveLength(2);
  expect(failures).toEqual([{ kind: "over-budget" }]);
});

test("a request's estimate is reserved while it is in flight, and not after a try that cost nothing", async () => {
  const inFlight = [];
  const seeing = (answer) => (response) => (inFlight.push([...reserved.values()]), answer(response));
  const answers = [reply({}, 529), reply({ error: { message: "Too long." } }, 400)].map(seeing);
  const { ask, reserved, charges } = await startProxy("anthropic", answers);
  expect((await ask({ messages: ["word ".repeat(800)] })).status).toBe(400);
  const estimate = expect.objectContaining({ input: expect.closeTo(1000, -2), output: 0 });
  expect(inFlight).toEqual([[estimate], [estimate]]);
  expect([...reserved, ...charges]).toEqual([]);
});

test.each([
  ["canSpend", 0],
  ["reserve", 0],
  ["record", 1],
])("when the meter cannot %s, the run fails and nothing more is sent", async (method, sent) => {
  const meter = { [method]: () => Promise.reject(new Error("Redis is gone")) };
  const { ask, askText, upstream, failures } = await startProxy("anthropic", [SUCCESS], { meter });
  expect(await askText().catch(() => "cut off")).not.toContain("usage");
  expect((await ask()).status).toBe(403);
  expect(upstream.requests).toHaveLength(sent);
  expect(failures).toEqual([
    { kind: "failed", reason: expect.stringContaining("could not keep count"), log: "Redis is gone" },
  ]);
});

test("closing hangs up, and waits for the charges of what was in flight but not of what was queued", async () => {
  let open = 0;
  const answers = [sse(START, textDelta("x".repeat(400))), ""].map((text) => (response) => {
    open += 1;
    response.on("close", () => (open -= 1));
    if (text) response.write(text);
  });
  const charges = [];
  const record = (charge) => new Promise((resolve) => setImmediate(() => resolve(charges.push(charge))));
  const { ask, proxy } = await startProxy("anthropic", answers, { meter: { record }, requests: 2 });
  await (await ask()).body.getReader().read();
  const others = Promise.allSettled([1, 2].map(() => ask({ input: "word ".repeat(800) })));
  await expect.poll(() => open).toBe(2);

  await proxy.close();
  expect(charges.toSorted((a, b) => a.input - b.input)).toMatchObject([
    { input: 700, output: 100 },
    { input: 1007, output: 0 },
  ]);
  await others;
  await expect.poll(() => open).toBe(0);
});

test("a reply with no usage is estimated, and an image does not count by its size", async () => {
  const answer = reply(sse({ type: "response.output_text.delta", delta: "x".repeat(80) }));
  const { askText, charges } = await startProxy("openai", [answer]);
  await askText({ image: "A".repeat(1e6) });
  expect(charges).toMatchObject([{ input: 1507, output: 20 }]);
});
