import { createHmac, generateKeyPairSync } from "node:crypto";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { followRelay } from "../../src/cli/relay.ts";
import { askingOf, pressed } from "../../src/commands/buttons.ts";
import { decideCall } from "../../src/commands/calls.ts";
import { maskPage } from "../../src/web/mask.ts";
import { Simulation } from "../threads/simulation.js";
import { startRelay } from "./relay.js";

test("a key is masked in a file, a patch and JSON, and what only looks like one stays in sight", () => {
  const pem = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({
    type: "pkcs8",
    format: "pem",
  });
  const numbered = (prefix) =>
    pem
      .split("\n")
      .map((line, index) => prefix(index + 1) + line)
      .join("\n");
  const listings = [(n) => `     ${n}\t`, (n) => `  ${n}→`, (n) => `${n}:`, (n) => `keys/app.pem-${n}-`].map(
    numbered,
  );
  for (const text of [
    ...listings,
    JSON.stringify(listings[0]),
    pem,
    pem.replaceAll(/^/gm, "+"),
    pem.replaceAll(/^/gm, "-"),
    JSON.stringify(pem),
  ]) {
    const masked = maskPage(text, []);
    expect(
      pem
        .split("\n")
        .slice(1, -2)
        .filter((line) => masked.includes(line)),
    ).toEqual([]);
  }
  for (const text of [
    "grep -- '-----BEGIN PRIVATE KEY-----' . ; rm -rf src",
    "npm_config_ignore_scripts_and_more",
  ])
    expect(maskPage(text, [])).toBe(text);
  for (const before of ["x\\n", "\x1b[1;31m"])
    expect(maskPage(`${before}ghp_${"a".repeat(36)}`, [])).toBe(`${before}[hidden]`);
  expect(maskPage("<p>a&amp;b-secret-value</p>", ["a&b-secret-value"])).toBe("<p>[hidden]</p>");
});

test("Allow holds for the request that the page showed, also before GitHub has it, and for no other", () => {
  const simulation = new Simulation();
  simulation.label("agent");
  simulation.perform("run/12-a");
  const ask = (digest) =>
    simulation.apply({
      type: "permission-asked",
      thread: "12-a",
      request: { digest, tool: "Bash", detail: digest },
    });
  const allow = (saw) =>
    decideCall(
      simulation.issue,
      "12-a",
      pressed({ name: "allow", text: "", saw }, { login: "maintainer", offer: [], spending: {} }),
      0,
    );
  ask("ls");
  const saw = askingOf(simulation.issue.threads[0]);
  expect(allow(saw).decision).toMatchObject({
    document: { threads: [{ approval: { answer: { allowed: true } } }] },
    deed: { by: "maintainer", via: "dashboard", what: "/allow 12-a" },
  });
  ask("rm");
  expect(allow(saw)).toEqual({
    answer: { refusal: expect.stringContaining("has changed") },
    decision: undefined,
  });
});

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
