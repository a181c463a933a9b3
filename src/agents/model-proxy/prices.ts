import type { PriceOptions } from "@pydantic/genai-prices";
import type { Api, Price } from "../../config/schema/harnesses.ts";
import { getModelApi, PROVIDERS } from "../drivers/providers.ts";
import type { Usage } from "./apis/api.ts";
import { RECENT_PRICES } from "./recent-prices.ts";

/** The cost of one request, in dollars. */
type Rate = (usage: Usage) => number;

/** Published for GPT-6 Astra and GPT-6.1 Sol, and assumed for the others. The package's table lacks this tier. */
const ULTRAFAST_FACTOR = 6;

/** The operator's price for a model, or else the published one. Undefined when neither is known. */
export async function findRate(model: string, api: Api, prices: Record<string, Price>) {
  const price = findConfiguredPrice(model, prices);
  if (!price) return findListRate(model, api);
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

/** A gateway or a cloud may serve any maker's model, under a name such as `us.anthropic.claude-opus-5-6-v1:0`. */
const toMakersName = (model: string) =>
  model
    .replace(/^(.*\/|([\w-]+\.)?(anthropic|openai)\.)/, "")
    .replace(/(-v\d+(:\d+)?|@\w+)?(\[\w+\])?$/, "")
    .replace(/^(claude-\w+-\d+)\./, "$1-");

const withoutDate = (model: string) => toMakersName(model).replace(/-\d{8}$/, "");
export const isSameModel = (one: string, other: string) => withoutDate(one) === withoutDate(other);

async function findListRate(model: string, api: Api): Promise<Rate | undefined> {
  const name = toMakersName(model);
  const maker = getModelApi(name) ?? api;
  const rate = await findInTables(name, maker);
  return rate && maker === "openai" ? doubleLongCacheWrites(rate) : rate;
}

async function findInTables(name: string, maker: Api): Promise<Rate | undefined> {
  const id = PROVIDERS[maker].name;
  const listed = await openTable(name, { providerId: id });
  // The package also lists models for which it has no price.
  if (listed({ input: 1000, output: 1000, cacheRead: 0, cacheWrite: 0 }) > 0) return listed;
  const models = RECENT_PRICES[maker].filter((recent) => recent.id === name);
  return models.length > 0
    ? openTable(name, { provider: { id, name: id, api_pattern: "", models } })
    : undefined;
}

/** Published for GPT-6.2 Sol, and assumed for the others. The package's table lacks OpenAI's 12-hour cache. */
function doubleLongCacheWrites(rate: Rate): Rate {
  return ({ longCacheWrite = 0, ...usage }) => {
    if (longCacheWrite === 0) return rate(usage);
    // The price of a token depends on the size of the whole prompt.
    const prompt = usage.input + usage.cacheRead + usage.cacheWrite;
    const allWritten = rate({ input: 0, output: 0, cacheRead: 0, cacheWrite: prompt, tier: usage.tier });
    return rate(usage) + (allWritten * longCacheWrite) / Math.max(prompt, longCacheWrite);
  };
}

/** The package bundles its price table, and downloads nothing by default. */
async function openTable(model: string, table: PriceOptions): Promise<Rate> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  return ({ input, output, cacheRead, cacheWrite, longCacheWrite = 0, searches = 0, tier }) => {
    const usage = {
      // In the table, input includes cached tokens. That sum decides whether the long-prompt price applies.
      input_tokens: input + cacheRead + cacheWrite,
      output_tokens: output,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
      cache_write_1h_tokens: Math.min(longCacheWrite, cacheWrite),
      web_searches: searches,
    };
    const isUltrafast = tier === "ultrafast";
    const priceContext = tier === undefined || isUltrafast ? undefined : { service_tier: tier };
    const dollars = calcPrice(usage, model, { ...table, priceContext })?.total_price ?? 0;
    return isUltrafast ? dollars * ULTRAFAST_FACTOR : dollars;
  };
}
