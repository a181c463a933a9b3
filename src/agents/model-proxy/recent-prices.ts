import type { ModelInfo, ModelPrice } from "@pydantic/genai-prices";
import type { Api } from "../../config/schema/harnesses.ts";

const model = (id: string, prices: ModelPrice): ModelInfo => ({ id, match: { equals: id }, prices });

/** Measured: what Claude Code 2.1.358 reports as the list price of each kind of token. */
const claude = (id: string, input: number, output: number, cacheRead: number) =>
  model(id, {
    input_mtok: input,
    output_mtok: output,
    cache_read_mtok: cacheRead,
    cache_write_mtok: input * 1.25,
    cache_write_1h_mtok: input * 2,
    web_searches_kcount: 10,
  });

/**
 * The standard rates are from https://developers.openai.com/api/docs/models/gpt-6.3-astra. The factors for a long
 * prompt and for fast service, and the price of a search, are assumed to be those of GPT-6 Astra.
 */
function astra(factor: number): ModelPrice {
  const rate = (base: number, whenLong: number) => ({
    base: base * factor,
    tiers: [{ start: 272_000, price: base * factor * whenLong }],
  });
  return {
    input_mtok: rate(8, 2),
    output_mtok: rate(40, 1.5),
    cache_read_mtok: rate(0.4, 2),
    cache_write_mtok: rate(10, 2),
    web_searches_kcount: 10,
  };
}

/** Models that the tested harnesses pick by themselves, and that are newer than the package's table. */
export const RECENT_PRICES: Record<Api, ModelInfo[]> = {
  anthropic: [
    claude("claude-fable-5-2", 8, 40, 0.2),
    claude("claude-opus-5-6", 4, 20, 0.2),
    claude("claude-sonnet-5-6", 2, 10, 0.1),
  ],
  openai: [
    {
      ...model("gpt-6.3-astra", astra(1)),
      price_variants: ["fast", "priority"].map((tier) => ({
        when: { service_tier: tier },
        prices: astra(2),
      })),
    },
  ],
  gemini: [],
};
