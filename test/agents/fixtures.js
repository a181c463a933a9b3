import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { startModel } from "../../demo/model/start.ts";
import { DRIVERS, openHarnesses } from "../../src/agents/harnesses.ts";
import { serverSchema } from "../../src/config/schema/server.ts";
import { Activity } from "../../src/sandbox/activity.ts";
import { folder, makeMounts, sandboxWith } from "../sandbox/fixtures.js";

export const KEY = "the-real-key-of-this-test";

/** The proxy's waits before its retries, in milliseconds. */
const DELAYS = [10, 10, 10];

/** Records its `charges`. */
export function unlimitedMeter() {
  const charges = [];
  return {
    charges,
    canSpend: async () => true,
    reserve: async () => {},
    record: async (charge) => void charges.push(charge),
  };
}

/**
 * A harness as server.yml would describe it, where `server` is the rest of that file. `start` gives a run, with its
 * events and `stop`.
 */
export async function agent(entry, env = {}, settings = {}, server = {}) {
  const config = serverSchema.parse({ ...server, harnesses: { mine: entry } });
  const harness = (await openHarnesses(config, env, DELAYS)).get("mine");
  const defaults = {
    sandbox: await sandboxWith(settings),
    mounts: makeMounts(),
    conversationFolder: folder(),
  };
  const meter = unlimitedMeter();

  function start(message, rest = {}) {
    const events = [];
    const controller = new AbortController();
    const run = harness.start({
      ...defaults,
      message,
      meter,
      mcp: {},
      activity: new Activity(),
      signal: controller.signal,
      onEvent: (event) => events.push(event),
      ...rest,
      limits: { time: 60_000, tool: 600_000, reply: 600_000, ...rest.limits },
    });
    onTestFinished(async () => {
      controller.abort();
      await run.outcome;
    });
    return { ...run, events, stop: () => controller.abort() };
  }
  const run = (message, rest) => start(message, rest).outcome;
  return { ...defaults, harness, charges: meter.charges, start, run };
}

/** The path of a program that the project has pinned. */
export function pinnedProgram(name) {
  const found = ["tools", "tools/all"]
    .map((tools) => fileURLToPath(new URL(`../${tools}/node_modules/.bin/${name}`, import.meta.url)))
    .find((path) => existsSync(path));
  if (!found) throw new Error(`${name} is not installed in test/tools. script/test --all installs it.`);
  return found;
}

/**
 * The pinned harness of a type, in the sandbox, against a scripted model that takes `key`. `env` replaces the
 * keys, and `settings` and `server` are those of `agent`.
 */
export async function scriptedAgent(type, script, { env, key = KEY, settings, server, ...entry } = {}) {
  const model = await startModel({ key, script });
  onTestFinished(() => model.close());
  const [program, ...args] = DRIVERS[type].command ?? [];
  const command = entry.command ?? [pinnedProgram(program), ...args];
  const variables = {
    ANTHROPIC_BASE_URL: model.url,
    OPENAI_BASE_URL: `${model.url}/v1`,
    GOOGLE_GEMINI_BASE_URL: model.url,
    ...(env ?? { ANTHROPIC_API_KEY: key, OPENAI_API_KEY: key, GEMINI_API_KEY: key }),
  };
  const mine = await agent({ type, ...entry, command }, variables, settings, server);
  return { ...mine, requests: model.requests, served: model.served };
}

/** Repeats the last reply. It counts requests itself, because steering or a harness's reminder resets `step`. */
export function replyInOrder(...replies) {
  return () => (replies.length > 1 ? replies.shift() : replies[0]);
}
