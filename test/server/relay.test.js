import { createHmac } from "node:crypto";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { followRelay } from "../../src/server/relay.ts";
import { startRelay } from "./relay.js";

test("a relayed webhook gets back the text that was signed, in either spelling of an escape", async () => {
  const relay = await startRelay();
  const sign = (text) => createHmac("sha256", "secret").update(text).digest("hex");
  const taken = [];
  async function receive({ payload, signature }) {
    if (sign(payload) !== signature) throw new Error("The signature is wrong.");
    taken.push(payload);
  }
  onTestFinished(relay.close);
  onTestFinished(followRelay(relay.url, receive, pino({ level: "silent" })));
  await expect.poll(() => relay.listeners.size).toBe(1);
  const bodies = [String.raw`{"body":"\u001B[31m \\u00e9"}`, String.raw`{"body":"\u001b[31m"}`];
  for (const body of bodies) {
    const headers = {
      "x-github-delivery": "1",
      "x-github-event": "issues",
      "x-hub-signature-256": sign(body),
    };
    await fetch(relay.url, { method: "POST", headers, body });
  }
  await expect.poll(() => taken).toEqual(bodies);
});
