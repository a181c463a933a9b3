import type { ModelInfo, ModelPrice } from "@pydantic/genai-prices";
import type { Api } from "../../config/schema/harnesses.ts";

/** Dollars for a million tokens. A kind of cached token with no price of its own costs as much as input. */
type Rates = [input: number, output: number, cacheRead?: number, cacheWrite?: number];

/** The prompt's size from which OpenAI and Google charge twice as much for input, and half as much again for output. */
const LONG = { openai: 272_000, gemini: 200_000 };

const model = (id: string, prices: ModelPrice): ModelInfo => ({ id, match: { equals: id }, prices });

function toPrices([input, output, cacheRead = input, cacheWrite = input]: Rates, long?: number, factor = 1) {
  const rate = (base: number, whenLong: number) =>
    long ? { base: base * factor, tiers: [{ start: long, price: base * factor * whenLong }] } : base * factor;
  return {
    input_mtok: rate(input, 2),
    output_mtok: rate(output, 1.5),
    cache_read_mtok: rate(cacheRead, 2),
    cache_write_mtok: rate(cacheWrite, 2),
    web_searches_kcount: 10,
  };
}

const claude = (id: string, input: number, output: number, cacheRead: number) =>
  model(id, { ...toPrices([input, output, cacheRead, input * 1.25]), cache_write_1h_mtok: input * 2 });

/**
 * That fast service costs twice as much is published for GPT-6.2 Sol. It is assumed for the others, and so are the
 * price of a search and that no service costs less than the standard one.
 */
const gpt = (id: string, rates: Rates, long?: number): ModelInfo => ({
  ...model(id, toPrices(rates, long)),
  price_variants: ["fast", "priority"].map((tier) => ({
    when: { service_tier: tier },
    prices: toPrices(rates, long, 2),
  })),
});

const gemini = (id: string, rates: Rates, long?: number) => model(id, toPrices(rates, long));

/** The models that a tested harness lists, and that the package's table lacks. The conformance suite finds them. */
export const RECENT_PRICES: Record<Api, ModelInfo[]> = {
  anthropic: [
    // Measured: what Claude Code 2.1.358 reports as the list price of each kind of token.
    claude("claude-fable-5-2", 8, 40, 0.2),
    claude("claude-opus-5-6", 4, 20, 0.2),
    claude("claude-sonnet-5-6", 2, 10, 0.1),
  ],
  openai: [
    // From https://developers.openai.com/api/docs/models/, under each model's name.
    gpt("gpt-6.3-astra", [8, 40, 0.4, 10], LONG.openai),
    gpt("gpt-6.2-sol", [2, 10, 0.1, 2.5], LONG.openai),
    // From the list of models in Pi 1.10.0.
    gpt("gpt-6.2-astra", [8, 40, 0.4, 10], LONG.openai),
    gpt("gpt-6.2-astra-healthcare", [8, 40, 0.4, 10], LONG.openai),
    gpt("gpt-6.2-sol-healthcare", [2, 10, 0.1, 2.5], LONG.openai),
    gpt("gpt-6.1-terra", [1, 5, 0.05, 1.25], LONG.openai),
    gpt("gpt-6.1-sol-healthcare", [2, 10, 0.1], LONG.openai),
    gpt("gpt-6-astra-healthcare", [10, 50, 1], LONG.openai),
    gpt("gpt-6-cyber", [20, 100, 2, 25], LONG.openai),
    gpt("gpt-5.6-cyber", [12.5, 75, 1.25, 15.625]),
    gpt("gpt-daybreak-blue-latest", [5, 30, 0.5, 6.25], LONG.openai),
    gpt("gpt-daybreak-red-latest", [12.5, 75, 1.25, 15.625]),
    gpt("chat-latest", [5, 30, 0.5]),
    // From the list of models in OpenCode 2.2.5.
    gpt("gpt-5.3-codex-spark", [1.75, 14, 0.175]),
    gpt("gpt-5-search-api", [1.25, 10, 0.125]),
    // Assumed, since we found no published price: that of GPT-5.5, the dearest model that it is reported to have run on.
    gpt("codex-auto-review", [5, 30, 0.5], LONG.openai),
  ],
  gemini: [
    // From the list of models in Pi 1.10.0.
    gemini("gemini-4-carbon", [4, 20, 0.2]),
    gemini("gemini-4-neon", [3, 15, 0.15]),
    gemini("gemini-4-hydrogen", [1.5, 7.5, 0.075]),
    gemini("gemini-robotics-er-2-preview", [1, 5, 0.1]),
    gemini("deep-research-preview-04-2026", [2, 12, 0.2], LONG.gemini),
    gemini("deep-research-max-preview-04-2026", [2, 12, 0.2], LONG.gemini),
    gemini("gemma-4-26b-a4b-it", [0, 0]),
    gemini("gemma-4-31b-it", [0, 0]),
    // From the list of models in OpenCode 2.2.5.
    gemini("gemini-2.5-computer-use-preview-10-2025", [1.25, 10], LONG.gemini),
  ],
};
