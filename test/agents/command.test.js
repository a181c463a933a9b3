import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folder, serve } from "../sandbox/fixtures.js";
import { agent } from "./fixtures.js";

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
  expect(readFileSync(join(mine.place.cwd.source, "prompt"), "utf8")).toBe(prompt);
  expect(run.events).toContainEqual({ type: "notice", text: "thinking" });
  expect(run.events.filter(({ type }) => type === "text").map(({ text }) => text)).toEqual([
    "Saved it.",
    "by small",
  ]);
  expect(mine.harness.signIn().kind).toBe("own");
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
  const site = await serve();
  const ask = `require("http").get(process.env.HTTP_PROXY, { path: "${site.url}" }, () => process.exit())`;
  const mine = await agent({ type: "command", command: ["node", "-e", ask] });
  expect((await mine.run("Go")).refusedHosts).toEqual([`127.0.0.1:${site.port}`]);
});
