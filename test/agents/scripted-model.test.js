import { expect, onTestFinished, test } from "vitest";
import { startModel } from "../../demo/model/start.ts";

async function scripted(script) {
  const model = await startModel({ key: "key", script });
  onTestFinished(() => model.close());
  const ask = (body, key = "key") =>
    fetch(`${model.url}/v1/messages`, {
      method: "POST",
      headers: { "x-api-key": key },
      body: JSON.stringify({ model: "m", tools: [{ name: "Bash" }], messages: [], ...body }),
    });
  return { ...model, ask };
}

const toolCall = (output) => [
  { role: "assistant", content: [{ type: "tool_use" }] },
  {
    role: "user",
    content: [
      { type: "tool_result", content: [{ type: "text", text: output }] },
      { type: "text", text: "<system-reminder>Be good.</system-reminder>" },
    ],
  },
];

test("steps count from the user's last message", async () => {
  const model = await scripted(async () => ({ text: "Done." }));
  const user = (content) => ({ role: "user", content });
  const messages = [
    user("First"),
    ...toolCall("one"),
    user("Second"),
    ...toolCall("two"),
    ...toolCall("three"),
  ];
  expect(await (await model.ask({ messages })).json()).toMatchObject({ content: [{ text: "Done." }] });
  expect(model.requests).toMatchObject([
    { lastUserText: "Second", step: 2, lastToolResult: "three", text: expect.stringMatching(/First.*one/s) },
  ]);
});

test("a wrong key and a side request never reach the script, and a broken script is reported", async () => {
  const model = await scripted(() => {
    throw new Error("no such step");
  });
  expect((await model.ask({}, "wrong")).status).toBe(401);
  expect((await model.ask({ tools: [] })).status).toBe(200);
  expect(model.requests).toEqual([]);
  expect(await (await model.ask({})).text()).toContain("no such step");
});

/** The same conversation in each API: the user's message, a call of the shell and its result. */
const APIS = {
  anthropic: {
    path: "/v1/messages",
    auth: (key) => ({ "x-api-key": key }),
    body: {
      stream: true,
      tools: [{ name: "Bash" }],
      messages: [{ role: "user", content: "Go" }, ...toolCall("one")],
    },
    call: '"name":"Bash"',
    usage: '"output_tokens":100',
    badKey: [401, "authentication_error"],
    limit: '"anthropic-ratelimit-unified-reset","4102444800"',
  },
  openai: {
    path: "/v1/responses",
    auth: (key) => ({ authorization: `Bearer ${key}` }),
    body: {
      stream: true,
      tools: [{ type: "function", name: "exec_command" }],
      input: [
        { role: "user", content: "Go" },
        { type: "function_call" },
        { type: "function_call_output", output: "one" },
      ],
    },
    call: '"name":"exec_command"',
    usage: '"output_tokens":100',
    badKey: [401, "invalid_api_key"],
    limit: '"resets_at":4102444800',
  },
  gemini: {
    path: "/v1beta/models/m:streamGenerateContent?alt=sse",
    auth: (key) => ({ "x-goog-api-key": key }),
    body: {
      tools: [{ functionDeclarations: [{ name: "run_shell_command" }] }],
      contents: [
        { role: "user", parts: [{ text: "Go" }] },
        { role: "model", parts: [{ functionCall: {} }] },
        { role: "user", parts: [{ functionResponse: { response: { output: "one" } } }] },
      ],
    },
    call: '"name":"run_shell_command"',
    usage: '"candidatesTokenCount":100',
    badKey: [400, "API_KEY_INVALID"],
    limit: "RetryInfo",
  },
};

test.for(Object.entries(APIS))(
  "one script serves the %s API in that API's own terms",
  async ([api, format]) => {
    const replies = [{ shell: "make hay" }, { limitedUntil: Date.UTC(2100, 0) }];
    const model = await scripted(() => replies.shift());
    async function post(key) {
      const body = JSON.stringify({ model: "m", ...format.body });
      const response = await fetch(model.url + format.path, {
        method: "POST",
        headers: format.auth(key),
        body,
      });
      return [response.status, JSON.stringify([...response.headers]) + (await response.text())];
    }

    expect(await post("wrong")).toEqual([format.badKey[0], expect.stringContaining(format.badKey[1])]);
    const [, stream] = await post("key");
    for (const part of ["text/event-stream", format.call, "make hay", format.usage])
      expect(stream).toContain(part);
    expect(await post("key")).toEqual([429, expect.stringContaining(format.limit)]);
    expect(model.requests[0]).toMatchObject({
      api,
      model: "m",
      lastUserText: "Go",
      step: 1,
      lastToolResult: "one",
    });
    expect(model.served).toEqual([{ api, model: "m" }]);
  },
);
