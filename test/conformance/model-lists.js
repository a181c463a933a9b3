import { join } from "node:path";
import { createInterface } from "node:readline";
import { PROVIDERS } from "../../src/agents/drivers/providers.ts";
import { pinnedProgram } from "../agents/fixtures.js";
import { folder, makeMounts, sandboxWith, serve } from "../sandbox/fixtures.js";

const PORT = 24_817;
const MODEL_URL = `http://127.0.0.1:${PORT}`;

/** Some harnesses list only the models for which they have a key. */
const ENV = {
  ANTHROPIC_API_KEY: "dummy",
  ANTHROPIC_BASE_URL: MODEL_URL,
  OPENAI_API_KEY: "dummy",
  OPENAI_BASE_URL: `${MODEL_URL}/v1`,
  GEMINI_API_KEY: "dummy",
  GOOGLE_GEMINI_BASE_URL: MODEL_URL,
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  GEMINI_CLI_NO_RELAUNCH: "true",
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_MODELS_FETCH: "1",
};

const NEW_SESSION = [
  { jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: 1, clientCapabilities: {} } },
  { jsonrpc: "2.0", id: 2, method: "session/new", params: { cwd: "/workspace", mcpServers: [] } },
];

/** Undefined for a provider that the model proxy does not serve. */
const getApi = (provider) => Object.keys(PROVIDERS).find((api) => PROVIDERS[api].name === provider);

/** How to ask each harness, and how to read its last answer. */
const LISTS = {
  claude: {
    args: ["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"],
    messages: [{ type: "control_request", request_id: "1", request: { subtype: "initialize" } }],
    read: ({ response }) =>
      response.response.models.map(({ resolvedModel }) => ({ api: "anthropic", id: resolvedModel })),
  },
  codex: {
    args: ["debug", "models", "--bundled"],
    messages: [],
    read: ({ models }) => models.map(({ slug }) => ({ api: "openai", id: slug })),
  },
  gemini: {
    args: ["--acp", "--skip-trust"],
    messages: NEW_SESSION,
    // `auto` is no model. Its description names those that it chooses from.
    read: ({ result }) =>
      JSON.stringify(result.models.availableModels)
        .match(/gem(ini|ma)-[\w.-]+/g)
        .map((id) => ({ api: "gemini", id })),
  },
  opencode: {
    args: ["acp"],
    messages: NEW_SESSION,
    read({ result }) {
      const names = result.configOptions.find(({ id }) => id === "model").options.map(({ value }) => value);
      // A name such as `gpt-5.5-fast` is a mode of a listed model, and is sent as that model.
      return names.map((name) => {
        const base = name.replace(/-(fast|ultrafast|flex|pro)$/, "");
        const [provider, id] = name.split("/");
        return { api: getApi(provider), id, modeOf: names.includes(base) ? base.split("/")[1] : undefined };
      });
    },
  },
  pi: {
    args: ["--mode", "rpc", "--offline"],
    messages: [{ id: "1", type: "get_available_models" }],
    read: ({ data }) => data.models.map(({ provider, id, cost }) => ({ api: getApi(provider), id, cost })),
  },
};

/** The models that the pinned harness itself offers. It runs in the sandbox, where it can reach only an empty API. */
export async function listModels(type) {
  const { args, messages, read } = LISTS[type];
  const program = pinnedProgram(type);
  const socket = join(folder(), "model.sock");
  await serve((_request, response) => response.writeHead(404).end(), { path: socket });
  const packages = join(program, "../..");
  const running = await (
    await sandboxWith()
  ).start({
    command: [...(type === "pi" ? [pinnedProgram("node")] : []), program, ...args],
    mounts: { ...makeMounts(), extra: [{ source: packages, target: packages }] },
    env: ENV,
    ports: { [PORT]: socket },
    limits: { time: 60_000 },
    mountProgram: true,
  });
  let log = "";
  running.stderr.on("data", (text) => (log += text));
  const unsent = [...messages];
  const sendNext = () => unsent.length > 0 && running.stdin.write(`${JSON.stringify(unsent.shift())}\n`);
  try {
    sendNext();
    for await (const line of createInterface({ input: running.stdout })) {
      const answer = JSON.parse(line);
      if (!["id", "response", "models"].some((field) => field in answer)) continue;
      if (unsent.length === 0) return read(answer).filter(({ api }) => api);
      sendNext();
    }
    throw new Error(`${type} listed no models: ${log}`);
  } finally {
    running.stop();
    await running.ended;
  }
}
