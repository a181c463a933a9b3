import { expect, onTestFinished, test } from "vitest";
import { startModel } from "../../demo/model.ts";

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

test("steps count from the user's last own words", async () => {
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
