import { expect, test } from "vitest";
import { RunRedactor } from "../../src/agents/redactor.ts";
import { agent } from "./fixtures.js";

const OWN = "hunter2+of/the.orchard";
const TOKEN = "tok_9fK2mQ7xLp41";
const mcp = {
  local: {
    command: ["almanac"],
    env: { MODE: "production", DATABASE: "postgres://me:quince-jelly@db/orchard" },
    mounts: [],
    hosts: [],
  },
  remote: { url: "http://127.0.0.1/", headers: { authorization: `Bearer ${TOKEN}` } },
};

test("the secrets of a harness and of MCP servers are in no event, summary or log", async () => {
  const command = ["sh", "-c", 'read -r code rest; echo "$MINE $rest"; echo "$MINE" >&2; exit "$code"'];
  const mine = await agent({ type: "command", command, secrets: ["MINE"] }, { MINE: OWN });
  const done = mine.start(`0 ${TOKEN} quince-jelly in production\n`, { mcp });
  const summary = "[hidden] [hidden] [hidden] in production";
  expect(done.redact(`Use ${OWN}.`)).toBe("Use [hidden].");
  expect((await done.outcome).result).toEqual({ kind: "done", summary });
  expect(done.events).toContainEqual({ type: "text", text: summary });
  expect(done.events).toContainEqual({ type: "notice", text: "[hidden]" });

  const { result } = await mine.run("1 failed\n");
  expect(result.log).toContain("[hidden] failed");
  expect(result.log).not.toContain(OWN);
});

test("a secret is also found line by line, in JSON, in a host's name, and where a text was cut", () => {
  const secrets = new RunRedactor({ OWN, TOKEN, FILE: "first-line\nsecond-line", QUOTED: 'a"b\\c' }, {});
  expect(secrets.redact("1 second-line")).toBe("1 [hidden]");
  expect(secrets.redact(JSON.stringify(['a"b\\c']))).toBe('["[hidden]"]');
  const cut = { type: "tool", name: "Bash", detail: `echo ${OWN.slice(0, -1)}` };
  expect(secrets.redactEvent(cut).detail).toBe("echo [hidden]");
  const result = { kind: "failed", reason: `No ${OWN}`, log: `${OWN.slice(1)} was refused` };
  expect(secrets.redactOutcome({ result, refusedHosts: [`${TOKEN.toLowerCase()}.test`] })).toEqual({
    result: { kind: "failed", reason: "No [hidden]", log: "[hidden] was refused" },
    refusedHosts: ["[hidden].test"],
  });
});
