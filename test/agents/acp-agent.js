// A small ACP agent on the official SDK. Its arguments name its quirks, and each line of a prompt is a step to take.
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { randomUUID } from "node:crypto";
import { Readable, Writable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { agent, ndJsonStream, RequestError } from "@agentclientprotocol/sdk/unstable";

const has = (quirk) => process.argv.includes(quirk);
const records = `${process.env.HOME}/.small/sessions`;
const seen = {};
let cancel = () => {};

function record(id, text) {
  mkdirSync(records, { recursive: true });
  appendFileSync(`${records}/${id}`, text);
}

function readHistory(id) {
  if (!existsSync(`${records}/${id}`)) throw RequestError.resourceNotFound(id);
  return readFileSync(`${records}/${id}`, "utf8");
}

function begin({ cwd, mcpServers }, history = "") {
  if (has("signed-out")) throw RequestError.authRequired();
  const sessionId = randomUUID();
  record(sessionId, history);
  Object.assign(seen, { cwd, mcpServers });
  const options = ["small", "large"].map((value) => ({ value, name: value }));
  const model = {
    id: "brain",
    name: "Brain",
    category: "model",
    type: "select",
    currentValue: "small",
    options,
  };
  return { sessionId, configOptions: [model] };
}

const chunk = (text, messageId) => ({
  sessionUpdate: "agent_message_chunk",
  content: { type: "text", text },
  messageId,
});

function createSteps(client, sessionId) {
  const notify = (update, id = sessionId) => client.notify("session/update", { sessionId: id, update });
  async function say(text, id) {
    const messageId = randomUUID();
    for (const piece of text.split(/(?= )/)) await notify(chunk(piece, messageId), id);
  }
  const steps = {
    say,
    recall: () => say(readHistory(sessionId)),
    notify: (json) => notify(JSON.parse(json)),
    report: () => say(JSON.stringify({ ...seen, url: process.env.ANTHROPIC_BASE_URL })),
    cost: (amount) =>
      notify({
        sessionUpdate: "usage_update",
        used: 1,
        size: 9,
        cost: { amount: Number(amount), currency: "USD" },
      }),
    async call(json) {
      const toolCallId = randomUUID();
      await notify({ sessionUpdate: "tool_call", toolCallId, title: "A call", ...JSON.parse(json) });
      const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({
        kind,
        optionId: kind,
        name: kind,
      }));
      const { outcome } = await client.request("session/request_permission", {
        sessionId,
        toolCall: { toolCallId },
        options,
      });
      const status = outcome.optionId === "allow_once" ? "completed" : "failed";
      await notify({
        sessionUpdate: "tool_call_update",
        toolCallId,
        status,
        rawOutput: outcome.optionId ?? "none",
      });
    },
    together: (json) =>
      Promise.all(JSON.parse(json).map((one) => steps.call(JSON.stringify(one)))).then(() => {}),
    leak: () =>
      steps.call(JSON.stringify({ kind: "execute", rawInput: { command: `echo ${process.env.SMALL_KEY}` } })),
    async delegate(title) {
      const child = { sessionUpdate: "subagent_update", sessionId: "helper" };
      await notify({ ...child, title, state: { state: "running" } });
      await say("Seven pears.", "helper");
      await notify({ ...child, state: { state: "idle", stopReason: "end_turn" } });
    },
    peek: (path) =>
      client.request("fs/read_text_file", { sessionId, path }).then(
        ({ content }) => say(content),
        ({ message }) => say(message),
      ),
    async work(file) {
      const toolCallId = "work";
      await notify({ sessionUpdate: "tool_call", toolCallId, title: "Working", status: "in_progress" });
      let status = "completed";
      cancel = () => (status = "failed");
      while (!existsSync(file)) await setTimeout(10);
      // A reply shows that all which the client sent before it has been read.
      await client.request("ping").catch(() => {});
      const cancelled = new Promise((resolve) => (cancel = resolve));
      await notify({ sessionUpdate: "tool_call_update", toolCallId, status, rawOutput: status });
      await cancelled;
      return "cancelled";
    },
    writeUnrelatedFiles() {
      mkdirSync(`${process.env.HOME}/.cache`, { recursive: true });
      appendFileSync(`${process.env.HOME}/.cache/blob`, `cached ${sessionId}`);
      appendFileSync(`${process.env.HOME}/toolchain`, "unrelated");
      appendFileSync(`${records}/../auth`, `${sessionId} ${process.env.SMALL_KEY}`);
    },
    print: (text) => void process.stdout.write(`${text}\n`),
    exit: (code) => process.exit(Number(code)),
    end: (stopReason) => stopReason,
    fail(message) {
      throw new RequestError(-32603, message);
    },
  };
  return steps;
}

agent({ name: "small" })
  .onRequest("initialize", ({ params }) => {
    seen.abilities = params.clientCapabilities;
    const remembering = { loadSession: true, sessionCapabilities: { fork: {} } };
    return { protocolVersion: 1, agentCapabilities: has("forgetful") ? {} : remembering };
  })
  .onRequest("session/new", ({ params }) => begin(params))
  .onRequest("session/fork", ({ params }) => begin(params, readHistory(params.sessionId)))
  .onRequest("session/load", async ({ params: { sessionId }, client }) => {
    await client.notify("session/update", {
      sessionId,
      update: chunk(`Replayed: ${readHistory(sessionId)}`),
    });
    return {};
  })
  .onRequest("session/set_config_option", ({ params }) => {
    if (params.configId === "brain" && params.value !== "large") throw RequestError.invalidParams();
    seen[params.configId] = params.value;
    // Only the large model has an effort.
    const options = [
      { group: "all", name: "All", options: ["Low", "High"].map((value) => ({ value, name: value })) },
    ];
    const effort = {
      id: "depth",
      name: "Depth",
      category: "thought_level",
      type: "select",
      currentValue: "Low",
      options,
    };
    return { configOptions: [effort] };
  })
  .onRequest("session/prompt", async ({ params: { sessionId, prompt }, client }) => {
    record(sessionId, `${prompt[0].text}\n`);
    const steps = createSteps(client, sessionId);
    for (const line of prompt[0].text.split("\n")) {
      const [name, ...words] = line.split(" ");
      const stopReason = await steps[name]?.(words.join(" "));
      if (stopReason) return { stopReason };
    }
    return { stopReason: "end_turn" };
  })
  .onNotification("session/cancel", () => cancel())
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));

if (has("lingering")) setInterval(() => {}, 1000);
