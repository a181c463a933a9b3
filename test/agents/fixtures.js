import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { startModel } from "../../demo/model.ts";
import { openHarnesses } from "../../src/agents/harnesses.ts";
import { serverSchema } from "../../src/config/server.ts";
import { folder, place, sandboxWith } from "../sandbox/fixtures.js";

export const KEY = "the-real-key-of-this-test";
const CLAUDE = fileURLToPath(new URL("../tools/node_modules/.bin/claude", import.meta.url));

/** A harness as server.yml would describe it. `start` gives a run, with its turn, its events and `stop`. */
export async function agent(config, env = {}, settings = {}) {
  const { harnesses } = serverSchema.parse({ harnesses: { mine: config } });
  const harness = (await openHarnesses(harnesses, env)).get("mine");
  const usual = { sandbox: await sandboxWith(settings), place: place(), conversationFolder: folder() };

  function start(message, rest = {}) {
    const events = [];
    const controller = new AbortController();
    const onEvent = (event) => events.push(event);
    const turn = { ...usual, message, limits: { time: 60_000 }, signal: controller.signal, onEvent, ...rest };
    const run = harness.start(turn);
    onTestFinished(async () => {
      controller.abort();
      await run.outcome;
    });
    return { ...run, events, stop: () => controller.abort() };
  }
  return { ...usual, harness, start, run: (message, rest) => start(message, rest).outcome };
}

/** The pinned Claude Code, in the sandbox, against a scripted model. */
export async function claude(script, { env = { ANTHROPIC_API_KEY: KEY }, ...config } = {}) {
  const model = await startModel({ key: KEY, script });
  onTestFinished(() => model.close());
  const entry = { type: "claude", command: [CLAUDE], ...config };
  return { ...(await agent(entry, { ...env, ANTHROPIC_BASE_URL: model.url })), requests: model.requests };
}

export const bash = (command) => ({ tool: "Bash", input: { command } });
