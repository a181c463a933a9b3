import { expect, test } from "vitest";
import { ERRORS } from "../../../demo/model/errors.ts";
import { findCapEnd } from "../../../src/agents/model-proxy/waits.ts";
import { replyInOrder, scriptedAgent } from "../../agents/fixtures.js";

/** What a harness does when its provider turns a request away. */
export function providerErrors({ type, entry }) {
  async function run(script) {
    const agent = await scriptedAgent(type, script, entry);
    const { outcome, events } = agent.start("Prune the trees");
    const { result } = await outcome;
    const words = (name) => ERRORS[agent.requests[0].api][name].fields.message.split("\n")[0];
    return { ...agent, result, events, words };
  }

  test("errors in a stream: they are free and unseen before output, and charged after it", async () => {
    const times = [];
    const next = replyInOrder(
      { fails: "rate-limit", inStream: true },
      { fails: "overloaded", inStream: true },
      { fails: "unknown", inStream: true },
      { shell: "echo $((6 * 7))nd" },
      { fails: "unknown", inStream: true, after: "Half a thought. " },
      { text: "Pruned." },
    );
    const { result, requests, served, charges, events, words } = await run(({ api }) => {
      // Anthropic's rate limit is an HTTP error, with the wait in a header.
      const isHttp = times.push(Date.now()) === 1 && api === "anthropic";
      return { ...next(), ...(isHttp && { inStream: false }) };
    });
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(1000);
    const retries = events.filter(({ text }) => text?.includes("Trying again in"));
    expect(retries.map(({ text }) => text)).toEqual(
      ["rate-limit", "overloaded", "unknown"].map((name) => expect.stringContaining(words(name))),
    );
    expect(requests[4].lastToolResult).toContain("42nd");
    expect(charges.filter(({ output }) => output === 100)).toHaveLength(served.length);
    expect(charges.filter(({ output }) => output !== 100)).toMatchObject([{ output: 4 }]);
    // Only the harness can ask again once it has had output. Pi does not, so its thread waits and then continues.
    const waits = { kind: "overloaded", cause: `it sent an error: ${words("unknown")}` };
    const done = { kind: "done", summary: expect.stringMatching(/Pruned\.$/) };
    expect(result).toEqual(type === "pi" ? waits : done);
  });

  test("an error that waiting cannot mend: it fails at the first request, in the provider's words", async () => {
    const pick = (api) => (api === "anthropic" ? "no-credit" : "too-large");
    const { result, requests, served, charges, words } = await run(({ api }) => ({ fails: pick(api) }));
    expect(result).toMatchObject({
      kind: "failed",
      reason: expect.stringContaining(words(pick(requests[0].api))),
    });
    expect(requests).toHaveLength(1);
    expect(charges.length).toBeLessThanOrEqual(served.length);
  });

  test("monthly cap: it waits for its date, in the provider's words", async () => {
    const { result, requests, words } = await run(() => ({ fails: "monthly-cap" }));
    const said = words("monthly-cap");
    expect(result).toEqual({ kind: "limited", resetsAt: findCapEnd(said), said });
    expect(requests).toHaveLength(1);
  });

  test("refusal: the run fails, with the model's reason, once the harness has made its few tries", async () => {
    const { result, requests } = await run(() => ({ refuses: "These trees are protected." }));
    // Claude Code tries twice, and then another model. So the proxy must not end a run at a refusal.
    expect(new Set(requests.map(({ model }) => model)).size).toBe(type === "claude" ? 2 : 1);
    expect(requests.length).toBeLessThanOrEqual(4);
    expect(result).toMatchObject({
      kind: "failed",
      reason: expect.stringMatching(/refused the task.*“These trees are protected\.”/),
    });
  });

  test("full context: a harness that cannot compact fails, and the cause is named", async () => {
    const { result, words } = await run(({ api }) => ({ fails: "full-context", inStream: api === "openai" }));
    expect(result).toMatchObject({ kind: "failed", reason: expect.stringContaining("no longer fits") });
    expect(result.reason).toContain(words("full-context"));
  });
}
