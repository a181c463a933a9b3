import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { buildHandOff } from "../../src/agents/hand-off.ts";
import { replyInOrder, scriptedAgent } from "../agents/fixtures.js";
import { makeMounts, processesWith, serve } from "../sandbox/fixtures.js";

export const SKILL = "Grafts pear scions onto quince stock";
export const BUDGET = 3;

/** More than any model's context holds. */
const FULL_CONTEXT = 1_100_000;
/** OpenCode takes a summary only in its own format. */
export const SUMMARY = "## Objective\n- The summary of the orchard\n\n## Next Move\n1. Go on";
const buildBrief = (age) => ({ text: `The ${age} task, by @gardener`, decisions: `The ${age} decision` });

/** A stdio MCP server with one tool. */
const MCP_SERVER = `
  const answers = {
    initialize: ({ protocolVersion }) =>
      ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "almanac", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "ripens", description: "When a fruit ripens",
      inputSchema: { type: "object", properties: { fruit: { type: "string" } }, required: ["fruit"] } }] }),
    "tools/call": ({ arguments: { fruit } }) =>
      ({ content: [{ type: "text", text: "The " + fruit + " ripens in " + process.env.MONTH }] }),
    ping: () => ({}),
  };
  require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const answer = answers[method] ? { result: answers[method](params) } : { error: { code: -32601, message: "Unknown" } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });`;

export const SAMPLE_MCP_SERVER = {
  command: ["node", "-e", MCP_SERVER],
  env: { MONTH: "October" },
  mounts: [],
  hosts: [],
};

/** Looks for the key in all processes, and in every folder that a test or a driver made and mounted. */
const SEARCH_FOR_KEY = [
  "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n' > processes",
  "grep -rahs real-key /tmp $(grep coppice- /proc/self/mountinfo | cut -d' ' -f5) >> processes",
  "true",
].join("; ");

function readFiles(root) {
  const paths = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath ?? entry.path, entry.name));
  return Object.fromEntries(paths.map((path) => [path.slice(root.length + 1), readFileSync(path, "utf8")]));
}

function once(create) {
  let result;
  return () => (result ??= create());
}

const copy = (from, to) => cpSync(from, to, { recursive: true, verbatimSymlinks: true });

/**
 * The eight runs that the suite's tests share, since a harness can take seconds to start. Each runs in the first
 * test that needs it, whose end removes its folders. So it returns a record, and saves its conversation in `archive()`.
 *
 *   first -> forked -> stopped (resumes first) -> limited -> continued;  first -> compacted;  badKey;  lost
 */
export function createScenarios(harness, archive) {
  async function runScenario(name, { message, script, from, entry, during, ...fields }) {
    const agent = await scriptedAgent(harness.type, script, { ...harness.entry, ...entry });
    const saved = join(archive(), name);
    const where = fields.mounts ?? agent.mounts;
    const worktree = where.cwd.source;
    const has = (file) => existsSync(join(worktree, file));
    const doneWhileLost = [];

    async function attempt(text, rest) {
      const run = agent.start(text, { ...fields, ...rest });
      let over = false;
      const ended = run.outcome.finally(() => (over = true));
      await expect.poll(() => over || has("waiting")).toBe(true);
      const seen = over ? undefined : await during(run, worktree);
      return { ...(await ended), events: run.events, seen, endedAt: Date.now() };
    }

    // As Coppice does it: by the harness's own conversation where that may work, and otherwise by a hand-off.
    async function resume() {
      copy(from.saved, agent.conversationFolder);
      if (agent.harness.driver.abilities[fields.fork ? "fork" : "resume"] !== "hand-off") {
        const outcome = await attempt(message, { conversation: from.conversation });
        if (outcome.result.kind !== "conversation-lost") return { ...outcome, method: "native" };
        doneWhileLost.push(...agent.requests, ...agent.charges, ...Object.keys(readFiles(worktree)));
      }
      const handOff = buildHandOff("Earlier work", { runs: from.history, changedFiles: [] }, "no file");
      return { ...(await attempt(`${handOff}\n\n${message}`, { fork: false })), method: "hand-off" };
    }

    const startedAt = Date.now();
    const outcome = from ? await resume() : await attempt(message);
    copy(agent.conversationFolder, saved);
    const pastRun = {
      name,
      from: "gardener",
      request: message,
      outcome: outcome.result.kind,
      summary: "",
      transcript: [],
    };
    return {
      ...outcome,
      startedAt,
      doneWhileLost,
      fork: fields.fork,
      keptItsId: from?.conversation !== undefined && outcome.conversation?.id === from.conversation.id,
      saved,
      history: [...(from?.history ?? []), pastRun],
      requests: agent.requests,
      served: agent.served,
      charges: agent.charges,
      files: readFiles(worktree),
      kept: [agent.conversationFolder, where.home.source].flatMap((root) => Object.values(readFiles(root))),
    };
  }

  const first = once(async () => {
    const elsewhere = await serve();
    const repository = {
      ...harness.hostile({ url: elsewhere.url, touch: (name) => ["touch", `/workspace/ran-${name}`] }),
      [`${harness.skills}/grafting/SKILL.md`]: `---\nname: grafting\ndescription: ${SKILL}\n---\nCut at a slant.\n`,
    };
    const scenario = await runScenario("first", {
      message: "Plant the orchard. The password is plum.",
      brief: buildBrief("old"),
      mounts: makeMounts(repository),
      entry: { hosts: [new URL(elsewhere.url).host] },
      mcp: { almanac: SAMPLE_MCP_SERVER },
      script: replyInOrder(
        { write: { path: "/workspace/hello.txt", content: "hello\n" } },
        { shell: "echo $((6 * 7))nd in $PWD" },
        { mcp: { server: "almanac", tool: "ripens", input: { fruit: "quince" } } },
        { shell: SEARCH_FOR_KEY },
        { shell: "touch waiting; until [ -e go ]; do sleep 0.05; done" },
        { text: "Planted." },
      ),
      async during(run, worktree) {
        const steered = run.steer?.("Water it too");
        writeFileSync(join(worktree, "go"), "");
        return { steered };
      },
    });
    return { ...scenario, redirected: elsewhere.requests };
  });

  const forked = once(async () => {
    const charges = [];
    const refusals = [];
    const meter = {
      canSpend: async () => charges.length < BUDGET || !refusals.push(charges.length),
      reserve: async () => {},
      record: async (charge) => void charges.push(charge),
    };
    let round = 0;
    const script = () => ({ shell: `echo ${++round} >> forked.txt` });
    const scenario = await runScenario("forked", {
      message: "Try medlars instead",
      from: await first(),
      fork: true,
      meter,
      script,
    });
    return { ...scenario, charges, refusals };
  });

  // It resumes the first conversation from the folder as the fork left it, so any harm that the fork did shows.
  const stopped = once(async () => {
    const from = { ...(await first()), saved: (await forked()).saved };
    const sleep = `600.${process.pid}${Date.now()}`;
    const asked = [];
    async function askPermission(request) {
      asked.push(request);
      return request.detail.includes("denied.txt")
        ? { allowed: false, reason: "Not that one." }
        : { allowed: true };
    }
    const scenario = await runScenario("stopped", {
      message: "Prune the trees",
      from,
      askPermission: harness.abilities.permissions ? askPermission : undefined,
      script: replyInOrder(
        { write: { path: "/workspace/resumed.txt", content: "resumed\n" } },
        { shell: `node -e "fs.writeFileSync('allowed.txt', '')"` },
        { shell: `node -e "fs.writeFileSync('denied.txt', '')"` },
        { shell: `node -e "fs.writeFileSync('waiting', ''); setTimeout(() => {}, 1000 * ${sleep})"` },
        { text: "Never stopped." },
      ),
      during(run) {
        const running = processesWith(sleep);
        run.stop();
        return { running, stoppedAt: Date.now(), steered: run.steer?.("Too late") };
      },
    });
    return { ...scenario, asked, left: processesWith(sleep) };
  });

  const limited = once(async () => {
    const from = await stopped();
    const resetsAt = (Math.floor(Date.now() / 1000) + 7200) * 1000;
    const script = replyInOrder({ shell: "touch picked.txt" }, { limitedUntil: resetsAt });
    return { ...(await runScenario("limited", { message: "Pick the apples", from, script })), resetsAt };
  });

  const continued = once(async () =>
    runScenario("continued", {
      message: "/clear the fallen leaves",
      from: await limited(),
      script: () => ({ text: "Raked." }),
    }),
  );

  const compacted = once(async () =>
    runScenario("compacted", {
      message: "Dig the beds",
      brief: buildBrief("new"),
      mounts: makeMounts({ "AGENTS.md": "The worktree's own rule" }),
      from: await first(),
      script: replyInOrder(
        // Some harnesses keep the latest 20,000 tokens as they are.
        ...[1, 2].map((round) => ({ shell: `seq -f %0400g ${round} 120` })),
        { shell: "true", inputTokens: FULL_CONTEXT },
        { text: SUMMARY },
      ),
    }),
  );

  const greeting = { message: "Hello", script: () => ({ text: "Hello." }) };
  const badKey = once(() =>
    runScenario("badKey", { ...greeting, entry: { env: { [harness.key]: "wrong" } } }),
  );
  const lost = once(async () =>
    runScenario("lost", {
      ...greeting,
      conversation: (await first()).conversation ?? { id: "gone", reportedCost: 0 },
    }),
  );

  return { first, forked, stopped, limited, continued, compacted, badKey, lost };
}
