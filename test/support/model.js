import { fileURLToPath } from "node:url";
import { startModel } from "../../demo/model/start.ts";

export const MODEL_KEY = "the-model-key-of-this-test";

/** The scripted model reports 1,000 tokens in and 100 out, so each request to `expensive` costs $1. */
export const PRICES = { expensive: { input: 900, output: 1000 } };

/** The scripted model, with the variables that point Coppice at it. */
export async function startScriptedModel(script) {
  const model = await startModel({ key: MODEL_KEY, script });
  return {
    ...model,
    anthropic: { ANTHROPIC_API_KEY: MODEL_KEY, ANTHROPIC_BASE_URL: model.url },
    openai: { OPENAI_API_KEY: MODEL_KEY, OPENAI_BASE_URL: `${model.url}/v1` },
  };
}

/** The entry in server.yml of a harness that the project has installed. */
export const pinnedHarness = (type) => ({
  type,
  command: [fileURLToPath(new URL(`../tools/node_modules/.bin/${type}`, import.meta.url))],
});

/** A shell command by which an agent asks the model, `count` times at once. */
export const modelRequestCommand = (name, count = 1) => `node -e '
  const { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key } = process.env;
  const body = JSON.stringify({ model: "${name}", messages: [], tools: [{ name: "Bash" }] });
  for (let sent = 0; sent < ${count}; sent++)
    http.request(url + "/v1/messages", { method: "POST", headers: { "x-api-key": key } }, (r) => r.resume()).end(body);'`;
