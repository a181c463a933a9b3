import { expect, test } from "vitest";
import { findRate } from "../../src/agents/model-proxy/prices.ts";
import { reply, sse, startProxy } from "./model-fixtures.js";

async function charge(api, answer, { model = "small", path, prices = {} } = {}) {
  const { askText, charges } = await startProxy(api, [reply(answer)], { prices });
  await askText({ model }, { path });
  expect(charges).toHaveLength(1);
  return charges[0];
}

const gemini = (
  usageMetadata,
  part = { text: "", thoughtSignature: "x".repeat(8000) },
  finishReason = "STOP",
) => ({
  candidates: [{ content: { parts: [part] }, finishReason }],
  usageMetadata,
});
const chat = (usage) => sse({ choices: [{ delta: { content: "x".repeat(80) } }] }, { choices: [], usage });

test.each([
  [
    "no count of its answer",
    gemini({ promptTokenCount: 90, thoughtsTokenCount: 60, totalTokenCount: 150 }),
    90,
    60,
  ],
  ["only a total", gemini({ promptTokenCount: 90, totalTokenCount: 97 }), 90, 7],
  ["no output", gemini({ promptTokenCount: 90, totalTokenCount: 90 }), 90, 0],
  ["no count of its prompt", gemini({ candidatesTokenCount: 7, totalTokenCount: 97 }), 90, 7],
  [
    "a tool's prompt",
    gemini({
      promptTokenCount: 90,
      toolUsePromptTokenCount: 30,
      candidatesTokenCount: 7,
      totalTokenCount: 127,
    }),
    120,
    7,
  ],
  [
    "no end",
    sse(gemini({ promptTokenCount: 90, totalTokenCount: 90 }, { text: "x".repeat(80) }, null)),
    90,
    20,
  ],
])("a reply of Gemini's with %s is counted by its total", async (_what, answer, input, output) => {
  expect(await charge("gemini", answer)).toMatchObject({ input, output });
});

test.each([
  ["leaves out thinking", { prompt_tokens: 90, completion_tokens: 7, total_tokens: 597 }, 90, 507],
  ["has no count of output", { prompt_tokens: 90, total_tokens: 97 }, 90, 7],
  ["has only a total", { total_tokens: 97 }, 77, 20],
  ["has too small a total", { prompt_tokens: 90, completion_tokens: 7, total_tokens: 92 }, 90, 7],
  ["gives its output as zero", { prompt_tokens: 90, completion_tokens: 0, total_tokens: 90 }, 90, 20],
  [
    "has cached tokens",
    {
      prompt_tokens: 90,
      prompt_tokens_details: { cached_tokens: 80 },
      completion_tokens: 7,
      total_tokens: 97,
    },
    10,
    7,
  ],
])("a chat that %s is counted in full, and once", async (_what, usage, input, output) => {
  expect(await charge("openai", chat(usage), { path: "/v1/chat/completions" })).toMatchObject({
    input,
    output,
  });
});

const prices = { small: { input: 1, output: 10 }, large: { input: 100, output: 1000 } };
const call = (type, model, input = 1000, output = 100) => ({
  type,
  model,
  input_tokens: input,
  output_tokens: output,
});

test.each([
  ["an advisor", "small", [call("message"), call("advisor_message", "large")], { dollars: 0.202 }],
  ["only its advisor listed", "small", [call("advisor_message", "large")], { dollars: 0.202 }],
  ["a fallback", "small", [call("message", "small"), call("fallback_message", "large")], { dollars: 0.202 }],
  ["a compaction", "small", [call("compaction"), call("message", "small-20260101")], { dollars: 0.004 }],
  ["an unknown advisor", "small", [call("message"), call("advisor_message", "new")], { dollars: 0.004 }],
  [
    "a known advisor",
    "new",
    [call("message"), call("advisor_message", "large")],
    { dollars: 0.2, unpriced: 1100 },
  ],
])("a reply with %s is priced call by call", async (_what, model, iterations, { dollars, ...rest }) => {
  const usage = { input_tokens: 1000, output_tokens: 100 };
  const answer = sse(
    { type: "message_start", message: { usage: { ...usage, output_tokens: 1 } } },
    { type: "message_delta", usage: { ...usage, iterations } },
  );
  const { price, ...tokens } = await charge("anthropic", answer, { model, prices });
  expect(tokens).toMatchObject({ input: 2000, output: 200 });
  expect(price).toEqual({ dollars: expect.closeTo(dollars, 9), ...rest });
});

test.each(["claude-sonnet-4-5", "claude-sonnet-4-5@20250929", "anthropic/claude-sonnet-4.5"])(
  "the operator's price for %s holds when the reply has the maker's name for it",
  async (model) => {
    const usage = { output_tokens: 100, iterations: [call("message", "claude-sonnet-4-5-20250929")] };
    const { price } = await charge("anthropic", { usage }, { model, prices: { [model]: prices.small } });
    expect(price.dollars).toBeCloseTo(0.002, 9);
  },
);

test("two short prompts do not cost as much as a long one, and a search is charged once", async () => {
  const iterations = [1, 2].map(() => call("message", undefined, 150_000, 0));
  const usage = {
    input_tokens: 300_000,
    output_tokens: 1,
    iterations,
    server_tool_use: { web_search_requests: 1 },
  };
  const { price } = await charge("anthropic", { usage }, { model: "claude-sonnet-4-5" });
  expect(price.dollars).toBeCloseTo(0.9 + 0.01, 4);
});

test.each([
  ["gpt-6.2-sol", "openai", undefined, 10],
  ["gpt-6.2-sol", "openai", "priority", 20],
  ["gpt-6-astra", "openai", "ultrafast", 300],
  ["gemma-4-31b-it", "gemini", undefined, 0],
  ["openai/gpt-6.2-astra", "openai", undefined, 40],
  ["anthropic/claude-opus-5.6", "openai", undefined, 20],
  ["google/gemini-4-neon", "openai", undefined, 15],
  ["us.anthropic.claude-opus-5-6-v1:0", "anthropic", undefined, 20],
  ["claude-haiku-4-5@20251001", "anthropic", undefined, 5],
  ["claude-opus-5-6[1m]", "anthropic", undefined, 20],
  ["acme/small", "openai", undefined, undefined],
])(
  "%s, over %s's API and with the tier %s, costs $%s for a million tokens of output",
  async (model, api, tier, dollars) => {
    const rate = await findRate(model, api, {});
    const cost = rate?.({ input: 0, output: 1e6, cacheRead: 0, cacheWrite: 0, tier });
    expect(cost).toBe(dollars);
  },
);

test.each([
  ["gpt-6.2-sol", 100_000, "default", 0.06 * 2.5 + 0.04 * 5],
  ["gpt-6.2-sol", 300_000, "priority", (0.26 * 2.5 + 0.04 * 5) * 2 * 2],
  ["gpt-6-astra", 100_000, "default", 0.06 * 12.5 + 0.04 * 25],
])("%s charges twice for the 12-hour part of %i cached tokens", async (model, written, tier, dollars) => {
  const details = { cache_write_tokens: written, cache_write_tokens_details: { ttl_12h_tokens: 40_000 } };
  const usage = { input_tokens: written, input_tokens_details: details, output_tokens: 1 };
  const { price } = await charge("openai", { usage, service_tier: tier }, { model });
  expect(price.dollars).toBeCloseTo(dollars, 3);
});

test("a gateway's name for tokens that are written to the cache is understood", async () => {
  const usage = { prompt_tokens: 90, prompt_tokens_details: { cache_creation_tokens: 80 } };
  expect(await charge("openai", chat(usage))).toMatchObject({ input: 10, cacheWrite: 80 });
});

const refusal = (message, code = null, status = 400) => reply({ error: { message, code } }, status);
const inStream = (error) => reply(sse({ type: "response.failed", response: { error } }));

test.each([
  ["openai", refusal("The encrypted content gAAA... could not be verified.", "invalid_encrypted_content")],
  ["openai", inStream({ code: "invalid_encrypted_content", message: "No." })],
  [
    "openai",
    inStream({
      code: "upstream_error",
      message: "reasoning `encrypted_content` was not issued to this caller",
    }),
  ],
  ["openai", refusal("Item with id 'rs_0a1b' not found.", null, 404)],
  ["anthropic", refusal("messages.1.content.0: Invalid `signature` in `thinking` block")],
  ["anthropic", refusal("messages.1.content.0: Invalid `data` in `redacted_thinking` block")],
  ["gemini", refusal("Corrupted thought signature.", 400)],
  ["gemini", refusal("Unable to submit request because Thought signature is not valid.", 400)],
])(
  "when %s cannot read a conversation (%#), nothing is retried or charged, and the harness may recover",
  async (api, answer) => {
    const { askText, proxy, upstream, charges, failures } = await startProxy(api, [answer]);
    expect(await askText()).toContain("error");
    expect(proxy.getLastError()).toMatchObject({
      isUnreadable: true,
      reason: expect.stringContaining("cannot read"),
    });
    expect(upstream.requests).toHaveLength(1);
    expect([...charges, ...failures]).toEqual([]);
  },
);

test("another bad request does not give up the conversation", async () => {
  const { askText, proxy } = await startProxy("openai", [
    refusal("Encrypted content is not supported with this model."),
  ]);
  await askText();
  expect(proxy.getLastError()).toEqual({
    kind: "failed",
    reason: expect.any(String),
    log: expect.any(String),
  });
});
