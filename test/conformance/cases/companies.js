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

function open({ type, entry: own }, entry, env) {
  const [program, ...args] = DRIVERS[type].command;
  return agent({ ...entry, type, command: [pinnedProgram(program), ...args], ...own }, env);
}

const readSeen = ({ mounts }) => readFileSync(join(mounts.cwd.source, "seen"), "utf8");

const ANTHROPIC_HARNESSES = ["claude", "opencode", "pi"];
const CLOUD = { base: "/anthropic", routes: MESSAGES, signIn: { "x-api-key": KEY } };

/** `entry` and `env` get the running server. */
const SERVERS = [
  {
    name: "gateway with `ANTHROPIC_AUTH_TOKEN`",
    types: ANTHROPIC_HARNESSES,
    server: { base: "/anthropic", routes: MESSAGES, signIn: BEARER, models: ["anthropic/claude-sonnet-4.6"] },
    entry: () => ({ model: "anthropic/claude-sonnet-4.6" }),
    env: (gateway) => ({ ANTHROPIC_API_KEY: "another-key", ...readVariables(gateway) }),
  },
  {
    name: "gateway with an account's `bearer`",
    types: ["codex"],
    server: { base: "/v1", routes: /^\/responses$/, signIn: BEARER, models: ["openai/gpt-5.5"] },
    entry: (gateway) => readExample("gateway", gateway),
    env: () => ({ GATEWAY_TOKEN: KEY }),
  },
  {
    name: "gateway with an account's `bearer`",
    types: ["gemini"],
    server: { routes: /^\/v1beta\/models\/gemini-2.5-pro:/, signIn: BEARER },
    entry: ({ url }) => ({ model: "gemini-2.5-pro", accounts: { team: { bearer: "GATEWAY_TOKEN", url } } }),
    env: () => ({ GATEWAY_TOKEN: KEY }),
  },
  {
    name: "Vertex AI",
    types: ANTHROPIC_HARNESSES,
    server: {
      base: "/v1/projects/my-project/locations/global",
      vertex: true,
      routes: MESSAGES,
      signIn: BEARER,
      models: ["claude-sonnet-4-6"],
    },
    entry: (gateway) => readExample("vertex", gateway),
    env: () => ({
      PATH: folder({ gcloud: `#!/bin/sh\n[ "$*" = "auth print-access-token" ] && echo ${KEY}\n` }),
    }),
  },
  {
    name: "Bedrock",
    types: ["claude"],
    server: { ...CLOUD, models: ["us.anthropic.claude-sonnet-4-6"] },
    entry: (gateway) => readExample("bedrock", gateway),
    env: () => ({ BEDROCK_API_KEY: KEY }),
  },
  {
    name: "Foundry",
    types: ["claude"],
    server: { ...CLOUD, models: ["claude-sonnet-4-6"] },
    entry: (gateway) => readExample("foundry", gateway),
    env: () => ({ FOUNDRY_API_KEY: KEY }),
  },
];

const meteredServers = (harness) =>
  test.for(SERVERS.filter(({ types }) => types.includes(harness.type)).map((each) => [each.name, each]))(
    "%s: the name is unchanged, the secret stays out of the sandbox, and requests are priced and held by budgets",
    async ([, { server, entry, env }]) => {
      const gateway = await startGateway(replyInOrder(LOOK_FOR_SECRETS, { shell: "true" }), server);
      const mine = await open(harness, entry(gateway), env(gateway));
      const meter = { ...unlimitedMeter(), canSpend: async () => gateway.requests.length < 2 };
      const { result } = await mine.run("Look around", { meter });

      expect(gateway.refused).toEqual([]);
      expect(result).toEqual({ kind: "over-budget" });
      expect(meter.charges).toHaveLength(gateway.served.length);
      for (const { price } of meter.charges) expect(price.dollars).toBeGreaterThan(0);
      expect(readSeen(mine)).toContain("HOME=/home/coppice");
      expect(readSeen(mine)).not.toContain(KEY);
    },
  );

const noChatCompletions = (harness) =>
  test("Chat Completions: it says that it cannot speak them, and sends nothing", async () => {
    const gateway = await startGateway(() => ({ text: "Hello." }), { routes: /^/, signIn: {} });
    const { accounts } = readExample("local", gateway);
    const { result } = await (await open(harness, { accounts })).run("Hello");
    expect(result.reason).toContain(
      `${harness.driver.title} cannot speak Chat Completions. Use OpenCode or Pi`,
    );
    expect([...gateway.requests, ...gateway.refused]).toEqual([]);
  });

/** `account` adapts the example's account, and `sends` are fields of each request. */
const localServer =
  ({ routes, account = (same) => same, sends }) =>
  (harness) =>
    test("local server: it needs no key, gets the name unchanged, and a conversation stays within `context`", async () => {
      const script = replyInOrder(
        { shell: "echo $((6 * 7))nd" },
        // Some harnesses keep the latest tokens as they are.
        ...[1, 2].map((round) => ({ shell: `seq -f %0400g ${round} 120` })),
        { shell: "true", inputTokens: 60_000 },
        { text: SUMMARY },
      );
      const gateway = await startGateway(script, { routes, signIn: {}, models: ["openai/gpt-oss-120b"] });
      const entry = readExample("local", gateway);
      const mine = await open(harness, { ...entry, accounts: { lab: account(entry.accounts.lab) } });
      const { result } = await mine.run("Count");

      expect(gateway.refused).toEqual([]);
      expect(result).toEqual({ kind: "done", summary: SUMMARY });
      const { requests } = gateway;
      expect(requests[3].text).toContain("42nd");
      expect(requests.at(-1).text).not.toContain("42nd");
      for (const [field, value] of Object.entries(sends)) expect(requests[0].body[field]).toBe(value);
      expect(mine.charges).toContainEqual(expect.objectContaining({ input: 60_000, output: 100 }));
    });

const ownCloudSignIn = (harness) =>
  test("its own sign-in to a cloud: the secret is in the sandbox, and each run's cost counts once", async () => {
    const gateway = await startGateway(replyInOrder(LOOK_FOR_SECRETS, { text: "Done." }), CLOUD);
    const mine = await open(harness, readExample("direct", gateway), { ANTHROPIC_FOUNDRY_API_KEY: KEY });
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

const localChat = localServer({
  routes: /^\/v1\/chat\/completions$/,
  sends: { max_completion_tokens: 16_000, store: undefined },
});
const localMessages = localServer({
  routes: MESSAGES,
  account: ({ url }) => ({ url: new URL(url).origin }),
  sends: { max_tokens: 16_000 },
});
const localResponses = localServer({
  routes: /^\/v1\/responses$/,
  account: ({ url }) => ({ url }),
  sends: { max_output_tokens: undefined },
});

const CASES = {
  claude: [meteredServers, noChatCompletions, localMessages, ownCloudSignIn],
  codex: [meteredServers, noChatCompletions, localResponses],
  gemini: [meteredServers, noChatCompletions],
  opencode: [meteredServers, localChat],
  pi: [meteredServers, localChat],
};

/** The examples of docs/operate/models.md, for each harness that they concern. */
export function companies(harness) {
  for (const addTests of CASES[harness.type]) addTests(harness);
}
