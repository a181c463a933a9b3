import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { DRIVERS } from "../../../src/agents/harnesses.ts";
import { agent, KEY, pinnedProgram, replyInOrder, unlimitedMeter } from "../../agents/fixtures.js";
import { folder } from "../../sandbox/fixtures.js";
import { startGateway } from "../../support/gateway.js";
import { SUMMARY } from "../scenarios.js";

const PAGE = readFileSync(new URL("../../../docs/operate/models.md", import.meta.url), "utf8");
const BEARER = { authorization: `Bearer ${KEY}` };
const MESSAGES = /^\/v1\/messages(\/count_tokens)?(\?|$)/;
const LOOK_FOR_SECRETS = { shell: "cat /proc/[0-9]*/environ | tr '\\0' '\\n' >seen" };

/** The manual's entry of this name, with the test's server in place of every host. */
function readExample(name, { url, port }) {
  const text = [...PAGE.matchAll(/^```yaml\n([^]*?)^```/gm)].find(
    ([, yaml]) => parse(yaml).harnesses[name],
  )[1];
  const entry = parse(text.replaceAll(/https?:\/\/[^/]+/g, url)).harnesses[name];
  return entry.hosts ? { ...entry, hosts: [`127.0.0.1:${port}`] } : entry;
}

function readVariables({ url }) {
  const [, text] = /^```sh\n([^]*?)\n```/m.exec(PAGE);
  const lines = text.replace(/https:\/\/[^/]+/, url).replace("...", KEY);
  return Object.fromEntries(lines.split("\n").map((line) => line.split("=")));
}

/** The examples of docs/operate/models.md, for each harness that they concern. */
export function companies({ type, driver, entry: own }) {
  const [program, ...args] = DRIVERS[type].command;
  const open = (entry, env) =>
    agent({ ...entry, type, command: [pinnedProgram(program), ...args], ...own }, env);
  const readSeen = ({ mounts }) => readFileSync(join(mounts.cwd.source, "seen"), "utf8");

  /** The agent goes on until a budget refuses its third request. Each of the others must have a price. */
  async function expectMetered(server, describe, env) {
    const gateway = await startGateway(replyInOrder(LOOK_FOR_SECRETS, { shell: "true" }), server);
    const mine = await open(describe(gateway), env(gateway));
    const meter = unlimitedMeter();
    meter.canSpend = async () => gateway.requests.length < 2;
    const { result } = await mine.run("Look around", { meter, limits: { time: 80_000 } });

    expect(gateway.refused).toEqual([]);
    expect(result).toEqual({ kind: "over-budget" });
    expect(meter.charges).toHaveLength(gateway.served.length);
    for (const { price } of meter.charges) expect(price.dollars).toBeGreaterThan(0);
    expect(readSeen(mine)).toContain("HOME=/home/coppice");
    expect(readSeen(mine)).not.toContain(KEY);
  }

  if (driver.apis.includes("anthropic")) {
    const model = "anthropic/claude-sonnet-4.6";
    test("gateway: `ANTHROPIC_AUTH_TOKEN` is a bearer, priced and held by budgets, and the name is unchanged", () =>
      expectMetered(
        { base: "/anthropic", routes: MESSAGES, signIn: BEARER, models: [model] },
        () => ({ model }),
        (gateway) => ({ ANTHROPIC_API_KEY: "another-key", ...readVariables(gateway) }),
      ));

    const base = "/v1/projects/my-project/locations/global";
    test("Vertex AI: it takes the token that a program prints, and budgets hold", () =>
      expectMetered(
        { base, vertex: true, routes: MESSAGES, signIn: BEARER, models: ["claude-sonnet-4-6"] },
        (gateway) => readExample("vertex", gateway),
        () => ({
          PATH: folder({ gcloud: `#!/bin/sh\n[ "$*" = "auth print-access-token" ] && echo ${KEY}\n` }),
        }),
      ));
  } else {
    const server =
      type === "codex"
        ? { base: "/v1", routes: /^\/responses$/, models: ["openai/gpt-5.5"] }
        : { routes: /^\/v1beta\/models\/gemini-2.5-pro:/ };
    const describe = (gateway) =>
      type === "codex"
        ? readExample("gateway", gateway)
        : { model: "gemini-2.5-pro", accounts: { team: { bearer: "GATEWAY_TOKEN", url: gateway.url } } };
    test("gateway: an account's `bearer` is priced and held by budgets, and the name is unchanged", () =>
      expectMetered({ ...server, signIn: BEARER }, describe, () => ({ GATEWAY_TOKEN: KEY })));
  }

  if (!driver.chatCompletions) {
    test("Chat Completions: it says that it cannot speak them, and sends nothing", async () => {
      const gateway = await startGateway(() => ({ text: "Hello." }), { routes: /^/, signIn: {} });
      const { accounts } = readExample("local", gateway);
      const { result } = await (await open({ accounts })).run("Hello");
      expect(result.reason).toContain(`${driver.title} cannot speak Chat Completions. Use OpenCode or Pi`);
      expect([...gateway.requests, ...gateway.refused]).toEqual([]);
    });
  }

  if (type !== "gemini") {
    test("local server: it needs no key, gets the name unchanged, and a conversation stays within `context`", async () => {
      const routes = { claude: MESSAGES, codex: /^\/v1\/responses$/ }[type] ?? /^\/v1\/chat\/completions$/;
      const script = replyInOrder(
        { shell: "echo $((6 * 7))nd" },
        // Some harnesses keep the latest tokens as they are.
        ...[1, 2].map((round) => ({ shell: `seq -f %0400g ${round} 120` })),
        { shell: "true", inputTokens: 60_000 },
        { text: SUMMARY },
      );
      const gateway = await startGateway(script, { routes, signIn: {}, models: ["openai/gpt-oss-120b"] });
      const entry = readExample("local", gateway);
      const { url } = entry.accounts.lab;
      if (!driver.chatCompletions) entry.accounts.lab = { url: type === "claude" ? gateway.url : url };
      const mine = await open(entry);
      const { result } = await mine.run("Count", { limits: { time: 80_000 } });

      expect(gateway.refused).toEqual([]);
      expect(result).toEqual({ kind: "done", summary: SUMMARY });
      const { requests } = gateway;
      expect(requests[3].text).toContain("42nd");
      expect(requests.at(-1).text).not.toContain("42nd");
      const { max_tokens: older, max_completion_tokens: newer } = requests[0].body;
      if (driver.chatCompletions) expect(requests[0].body).not.toHaveProperty("store");
      expect(older ?? newer).toBe(type === "codex" ? undefined : 16_000);
      expect(mine.charges).toContainEqual(expect.objectContaining({ input: 60_000, output: 100 }));
    });
  }

  if (type !== "claude") return;
  const cloud = { base: "/anthropic", routes: MESSAGES, signIn: { "x-api-key": KEY } };

  test.for([
    ["bedrock", "BEDROCK_API_KEY", "us.anthropic.claude-sonnet-4-6"],
    ["foundry", "FOUNDRY_API_KEY", "claude-sonnet-4-6"],
  ])("%s: its key stays out of the sandbox, and budgets hold", ([name, variable, model]) =>
    expectMetered(
      { ...cloud, models: [model] },
      (gateway) => readExample(name, gateway),
      () => ({ [variable]: KEY }),
    ),
  );

  test("its own sign-in to a cloud: the secret is in the sandbox, and each run's cost counts once", async () => {
    const gateway = await startGateway(replyInOrder(LOOK_FOR_SECRETS, { text: "Done." }), cloud);
    const mine = await open(readExample("direct", gateway), { ANTHROPIC_FOUNDRY_API_KEY: KEY });
    const { result, conversation } = await mine.run("Look around");
    expect(result).toEqual({ kind: "done", summary: "Done." });
    expect(readSeen(mine)).toContain(KEY);
    await mine.run("Go on", { conversation });
    // Each request has 1,000 tokens at $3 a million, and 100 at $15.
    expect(mine.charges.map(({ price }) => price.reported)).toEqual([
      expect.closeTo(0.009, 5),
      expect.closeTo(0.0045, 5),
    ]);
  });
}
