import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folder, serve } from "../sandbox/fixtures.js";
import { agent, pinnedProgram } from "./fixtures.js";
import { SUCCESS, startApi, reply, SECRET, sse } from "./model-fixtures.js";

const script = (text, rest) => agent({ type: "command", command: ["sh", "-c", text], ...rest });

test("a command gets a long prompt as text on its input, and its output is the summary", async () => {
  const mine = await script(
    "cat > prompt; echo thinking >&2; echo Saved it.; echo; printf '%s' \"$WHO $COPPICE_MODEL\"",
    {
      env: { WHO: "by" },
    },
  );
  const prompt = "$(touch pwned) `é`\n".repeat(50_000);
  const run = mine.start(prompt, { model: "small" });

  expect(await run.outcome).toEqual({
    result: { kind: "done", summary: "Saved it.\n\nby small" },
    refusedHosts: [],
  });
  expect(readFileSync(join(mine.mounts.cwd.source, "prompt"), "utf8")).toBe(prompt);
  expect(run.events).toContainEqual({ type: "notice", text: "thinking" });
  expect(run.events.filter(({ type }) => type === "text").map(({ text }) => text)).toEqual([
    "Saved it.",
    "by small",
  ]);
  expect(run.steer).toBeUndefined();
});

/** Prints the numbers from 1, with 100 characters for each. */
async function summarizeNumbers(count, separator) {
  const numbers = Array.from({ length: count }, (_, index) => String(index + 1).padStart(99, "0"));
  const output = numbers.join(separator);
  const { result } = await (await script("cat")).run(output);
  return { output, summary: result.summary };
}

test.each(["\n", " "])(
  "an output whose kept start and end overlap is kept whole, once (%j)",
  async (separator) => {
    const { output, summary } = await summarizeNumbers(700, separator);
    expect(summary.length).toBe(output.length);
    expect(summary).toBe(output);
  },
);

test.each(["\n", " "])("a longer output loses only its middle (%j)", async (separator) => {
  const { output, summary } = await summarizeNumbers(900, separator);
  expect(summary.split("\n[…]\n")).toEqual([output.slice(0, 15_999), output.slice(-65_535)]);
});

test("its lines are events while it still runs, and it can be stopped", async () => {
  const run = (await script("echo working; sleep 600")).start("Go");
  await expect.poll(() => run.events).toEqual([{ type: "text", text: "working" }]);
  run.stop();
  expect((await run.outcome).result).toEqual({ kind: "stopped" });
});

test.each([
  ["echo broke >&2; exit 2", {}, /code 2/, /broke/],
  ["no-such-agent", {}, /not found.*`mounts`/, /no-such-agent/],
  ["sleep 600", { time: 300 }, /time limit of 0.3 s.*`limits.run`/, /^$/],
  ["sleep 600", { silence: 300 }, /printed nothing.*`limits.silence`/, /^$/],
  ["yes", { output: 2048 }, /more than 2 KB.*`limits.output`/, /^y\n/],
])("`%s` with the limits %j fails, and says why", async (text, limits, reason, log) => {
  const { result } = await (await script(text)).run("Go", { limits: { time: 60_000, ...limits } });
  expect(result).toEqual({
    kind: "failed",
    reason: expect.stringMatching(reason),
    log: expect.stringMatching(log),
  });
});

test("a program outside the system's folders runs, with the folders that its entry mounts", async () => {
  const data = folder({ greeting: "hello" });
  const program = join(folder({ agent: `#!/bin/sh\ncat ${data}/greeting` }), "agent");
  const mine = await agent({ type: "command", command: [program], mounts: [data] });
  expect((await mine.run("Go")).result).toEqual({ kind: "done", summary: "hello" });
});

test("a mount that does not exist fails the run, and is named", async () => {
  const { result } = await (await script("true", { mounts: ["/no/such/folder"] })).run("Go");
  expect(result).toMatchObject({ kind: "failed", log: expect.stringContaining("/no/such/folder") });
});

test("a host that the allow-list refused is in the outcome", async () => {
  const server = await serve();
  const ask = `require("http").get(process.env.HTTP_PROXY, { path: "${server.url}" }, () => process.exit())`;
  const mine = await agent({ type: "command", command: ["node", "-e", ask] });
  expect((await mine.run("Go")).refusedHosts).toEqual([`127.0.0.1:${server.port}`]);
});

/** A program that asks its model once, as the variables of OpenAI's SDK say, prints the reply, and then does `next`. */
async function callingModel(answer, next, settings) {
  const api = await startApi(answer);
  const program = `
    const { OPENAI_BASE_URL, OPENAI_API_KEY } = process.env;
    const options = { method: "POST", headers: { authorization: "Bearer " + OPENAI_API_KEY } };
    require("http").request(OPENAI_BASE_URL + "/responses", options, (answer) => {
      answer.on("data", (text) => console.log(String(text))).on("end", () => { ${next} });
    }).end('{"model":"small"}');`;
  const entry = { type: "command", command: ["node", "-e", program], api: "openai" };
  const env = { OPENAI_API_KEY: SECRET, OPENAI_BASE_URL: `${api.url}/v1` };
  return { api, ...(await agent(entry, env, settings, { prices: { small: { input: 1, output: 2 } } })) };
}

test.each(["bubblewrap", "none"])("in the sandbox %s, a command is metered, and has no key", async (kind) => {
  const mine = await callingModel(SUCCESS, "console.log(process.env)", { kind });
  const { result } = await mine.run("Go");
  expect(result).toEqual({ kind: "done", summary: expect.stringMatching(/output_tokens[^]*OPENAI_API_KEY/) });
  expect(result.summary).not.toContain(SECRET);
  expect(mine.api.requests).toMatchObject([
    { url: "/v1/responses", headers: { authorization: `Bearer ${SECRET}` } },
  ]);
  expect(mine.charges).toMatchObject([{ input: 10, output: 5, price: { dollars: 0.00002 } }]);
});

test("a run that is stopped in the middle of a reply has been charged when it ends", async () => {
  const mine = await callingModel((response) => response.write(sse({ delta: "x".repeat(40) })), "");
  const run = mine.start("Go");
  await expect.poll(() => run.events).toHaveLength(1);
  run.stop();
  expect((await run.outcome).result).toEqual({ kind: "stopped" });
  expect(mine.charges).toMatchObject([{ output: 10 }]);
});

test.each([
  ["waits", "setInterval(() => {}, 1000)"],
  ["claims success", "process.exit(0)"],
])("a command that %s after a usage limit is limited", async (_what, next) => {
  const mine = await callingModel(
    reply({ error: { type: "usage_limit_reached", resets_at: 2e9 } }, 429),
    next,
  );
  expect((await mine.run("Go")).result).toEqual({ kind: "limited", resetsAt: 2e12 });
});

test("a command that fails after the API's error reports that error as its reason", async () => {
  const mine = await callingModel(reply({ error: { message: "too long" } }, 400), "process.exit(1)");
  expect((await mine.run("Go")).result).toEqual({
    kind: "failed",
    reason: "The model's API answered 400: it refused the request. The provider said: “too long”",
    log: expect.stringContaining("too long"),
  });
});

test("the default model of the pinned Claude Code is charged what Claude Code itself reports", async () => {
  const usage = {
    input_tokens: 1100,
    output_tokens: 230,
    cache_read_input_tokens: 47_000,
    cache_creation_input_tokens: 5300,
    cache_creation: { ephemeral_5m_input_tokens: 5000, ephemeral_1h_input_tokens: 300 },
  };
  const api = await startApi((response) => {
    const events = [
      {
        type: "message_start",
        message: { role: "assistant", model: api.bodies[0].model, content: [], usage },
      },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Done" } },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
      { type: "message_stop" },
    ];
    response.setHeader("content-type", "text/event-stream");
    response.end(events.map((event) => `event: ${event.type}\n${sse(event)}`).join(""));
  });
  const entry = {
    type: "command",
    command: [pinnedProgram("claude"), "-p", "--output-format=json"],
    api: "anthropic",
    env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
  };
  const mine = await agent(entry, { ANTHROPIC_API_KEY: SECRET, ANTHROPIC_BASE_URL: api.url });
  const { total_cost_usd: dollars } = JSON.parse((await mine.run("Go")).result.summary);
  expect(dollars).toBeGreaterThan(0);
  expect(mine.charges).toMatchObject([{ price: { dollars: expect.closeTo(dollars, 8) } }]);
});
