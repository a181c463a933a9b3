import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { findRate } from "../../../src/agents/model-proxy/prices.ts";
import { RECENT_PRICES } from "../../../src/agents/model-proxy/recent-prices.ts";
import { replyInOrder, scriptedAgent } from "../../agents/fixtures.js";
import { listModels } from "../model-lists.js";

const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** For each API: a model that thinks, a reply's usage that is easy to count wrongly, and its right charge. */
const CASES = {
  anthropic: {
    model: "claude-sonnet-4-6",
    usage: {
      iterations: [
        { type: "message", input_tokens: 1000, output_tokens: 100 },
        { type: "advisor_message", model: "claude-fable-5-2", input_tokens: 2000, output_tokens: 500 },
      ],
    },
    charge: { input: 3000, output: 600, dollars: (1000 * 3 + 100 * 15 + 2000 * 8 + 500 * 40) / 1e6 },
  },
  openai: {
    model: "gpt-6.1-terra",
    usage: { total_tokens: 1700 },
    charge: { input: 1000, output: 700, dollars: (1000 * 1 + 700 * 5) / 1e6 },
  },
  gemini: {
    model: "gemini-3.1-pro-preview",
    usage: { candidatesTokenCount: undefined, totalTokenCount: 1003 },
    charge: { input: 1000, output: 3, dollars: (1000 * 2 + 3 * 12) / 1e6 },
  },
};

/** These keep the rest of the conversation: Claude Code drops thinking that is refused, and Gemini CLI resumes without it. */
const DROPS_THINKING = new Set(["claude", "gemini"]);

const isSealed = ({ body }) => JSON.stringify(body).includes('"SEAL');

async function expectResumed(run, requests) {
  expect((await run.outcome).result).toEqual({ kind: "done", summary: "Weeded." });
  expect(requests.at(-1).text).toContain("Sow the beans");
}

async function expectLost(run, requests) {
  expect(await run.outcome).toEqual({ result: { kind: "conversation-lost" }, refusedHosts: [] });
  expect(run.events).toContainEqual({ type: "notice", text: expect.stringContaining("cannot read") });
  expect(requests).toEqual([]);
}

/** Prices, counts of tokens, and conversations that the provider binds to one account. */
export function pricesAndAccounts({ type, driver, entry }) {
  test("prices: every model in its own list has one", async () => {
    const models = await listModels(type);
    expect(new Set(models.map(({ api }) => api))).toEqual(new Set(driver.apis));
    const unpriced = [];
    for (const { api, id, modeOf = id, cost } of models) {
      const rate = (await findRate(id, api, {})) ?? (await findRate(modeOf, api, {}));
      if (!rate) unpriced.push(id);
      if (!cost || !RECENT_PRICES[api].some((recent) => recent.id === id)) continue;
      // The harness has prices too, and those that we keep by hand must agree with them.
      for (const [size, rates] of [[1000, cost], ...(cost.tiers ?? []).map((tier) => [5e5, tier])]) {
        const dollars = (size * rates.input + 100 * rates.output + 10_000 * rates.cacheRead) / 1e6;
        const ours = rate({ ...NO_TOKENS, input: size, output: 100, cacheRead: 10_000 });
        expect({ id, dollars: ours }).toEqual({ id, dollars: expect.closeTo(dollars, 6) });
      }
    }
    expect(unpriced, "Add these to recent-prices.ts").toEqual([]);
  });

  test.for(driver.apis)(
    "%s: a reply is charged in full, and a conversation that thinks goes on under another account",
    async (api) => {
      const { model, usage, charge } = CASES[api];
      // OpenCode lists a mode of a model as a model.
      const mode = type === "opencode" && api === "openai" ? "-fast" : "";
      const settings = { ...entry, model: model + mode };
      const script = replyInOrder(
        { shell: "echo sown", thinks: true, usage },
        { text: "Sown.", thinks: true },
      );
      const first = await scriptedAgent(type, script, settings);
      const { result, conversation } = await first.run("Sow the beans");
      expect(result).toEqual({ kind: "done", summary: "Sown." });
      expect(first.requests.map(isSealed)).toEqual([false, true]);
      const { dollars, ...tokens } = charge;
      const price = { dollars: expect.closeTo(dollars, 6) };
      expect(first.charges.filter(({ output }) => output !== 100)).toMatchObject([{ ...tokens, price }]);
      expect(first.requests[0].model).toContain(model);
      expect(first.charges.filter((one) => !(one.price.dollars > 0))).toEqual([]);

      const other = await scriptedAgent(type, () => ({ text: "Weeded." }), {
        ...settings,
        key: "another-key",
      });
      cpSync(first.conversationFolder, other.conversationFolder, { recursive: true, verbatimSymlinks: true });
      // A start is slow, so only the harness's preferred API shows a fork too.
      for (const fork of api === driver.apis[0] ? [true, false] : [false]) {
        const run = other.start("Weed the beans", { conversation, fork });
        await (DROPS_THINKING.has(type) ? expectResumed : expectLost)(run, other.requests);
      }
      if (DROPS_THINKING.has(type) || api !== driver.apis[0]) return;
      const handedOff = await other.run("You sowed the beans. Weed them.");
      expect(handedOff.result).toEqual({ kind: "done", summary: "Weeded." });
      expect(handedOff.conversation.id).not.toBe(conversation.id);
    },
  );
}
