import type { PriceOptions } from "@pydantic/genai-prices";
import type { Api, Price } from "../../config/schema/harnesses.ts";
import { PROVIDERS } from "../drivers/providers.ts";
import type { Usage } from "./apis/api.ts";
import { RECENT_PRICES } from "./recent-prices.ts";

/** The cost of one request, in dollars. */
type Rate = (usage: Usage) => number;

/** The operator's price for a model, or else the published one. Undefined when neither is known. */
export async function findRate(model: string, api: Api, prices: Record<string, Price>) {
  const price = findConfiguredPrice(model, prices);
  if (!price) {
    const id = PROVIDERS[api].name;
    const provider = { id, name: id, api_pattern: "", models: RECENT_PRICES[api] };
    return (await findPublishedRate(model, { providerId: id })) ?? findPublishedRate(model, { provider });
  }
  return ({ input, output, cacheRead, cacheWrite }: Usage) =>
    (input * price.input +
      output * price.output +
      cacheRead * (price["cache-read"] ?? price.input) +
      cacheWrite * (price["cache-write"] ?? price.input)) /
    1e6;
}

/** The exact name wins, and then the longest pattern. */
function findConfiguredPrice(model: string, prices: Record<string, Price>): Price | undefined {
  if (Object.hasOwn(prices, model)) return prices[model];
  return Object.entries(prices)
    .filter(([name]) => name.endsWith("*") && model.startsWith(name.slice(0, -1)))
    .toSorted(([a], [b]) => b.length - a.length)[0]?.[1];
}

/** The package bundles its price table, and downloads nothing by default. */
async function findPublishedRate(model: string, table: PriceOptions): Promise<Rate | undefined> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const rate: Rate = ({ input, output, cacheRead, cacheWrite, longCacheWrite = 0, searches = 0, tier }) => {
    const usage = {
      // In the table, input includes cached tokens. That sum decides whether the long-prompt price applies.
      input_tokens: input + cacheRead + cacheWrite,
      output_tokens: output,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
      cache_write_1h_tokens: Math.min(longCacheWrite, cacheWrite),
      web_searches: searches,
    };
    const priceContext = tier === undefined ? undefined : { service_tier: tier };
    return calcPrice(usage, model, { ...table, priceContext })?.total_price ?? 0;
  };
  // The table also lists models for which it has no price.
  return rate({ input: 1000, output: 1000, cacheRead: 0, cacheWrite: 0 }) > 0 ? rate : undefined;
}
