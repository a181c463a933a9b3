import { mkdir } from "node:fs/promises";
import type { HarnessConfig } from "../config/server.ts";
import type { Environment, Launch } from "../sandbox/contract.ts";
import { Dialogue, GRACE, type Heard } from "./claude-dialogue.ts";
import type { Harness, Outcome, Result, Turn } from "./contract.ts";
import { couldNotRun, cutShort, launchOf } from "./launch.ts";
import { startModelProxy } from "./model-proxy.ts";

type Config = Extract<HarnessConfig, { type: "claude" }>;

const API = "https://api.anthropic.com";
const ROUTES = ["/v1/messages", "/v1/messages/count_tokens"];
const CREDENTIALS = [
  { variable: "ANTHROPIC_API_KEY", header: (key: string) => ({ "x-api-key": key }) },
  { variable: "CLAUDE_CODE_OAUTH_TOKEN", header: (key: string) => ({ authorization: `Bearer ${key}` }) },
];
const UNCONFINED_TOOLS = "Bash,Read,Edit,Write,Glob,Grep,NotebookEdit,WebFetch,WebSearch";
const LONGEST_TIMER = 2 ** 31 - 1;

/** Claude Code, driven by stream-json. */
export function claudeHarness(config: Config, env: Environment): Harness {
  return {
    resumes: true,
    start(turn) {
      const dialogue = new Dialogue(turn);
      const outcome = run(config, env, turn, dialogue)
        .catch((error: unknown) => ({ ...couldNotRun(error), conversation: unchanged(turn) }))
        .finally(() => dialogue.close());
      return { outcome, steer: (text) => dialogue.say(text) };
    },
  };
}

async function run(config: Config, env: Environment, turn: Turn, dialogue: Dialogue): Promise<Outcome> {
  const unstarted = (result: Result) => ({ result, conversation: unchanged(turn), refusedHosts: [] });
  const failed = (reason: string) => unstarted({ kind: "failed", reason, log: "" });
  if (turn.signal.aborted) return unstarted({ kind: "stopped" });
  if (turn.budget !== undefined && turn.budget <= 0) return unstarted({ kind: "over-budget" });
  const credential = CREDENTIALS.find(({ variable }) => env[variable]);
  if (!credential) {
    return failed(
      "Claude Code has no key. Set `ANTHROPIC_API_KEY`, or `CLAUDE_CODE_OAUTH_TOKEN` from `claude setup-token`, in the worker's environment, and restart it.",
    );
  }
  const api = env.ANTHROPIC_BASE_URL || API;
  if (!/^https?:\/\//.test(api) || !URL.canParse(api)) {
    return failed("`ANTHROPIC_BASE_URL` is not an http or https URL. Correct it, and restart the worker.");
  }

  await mkdir(turn.conversationFolder, { recursive: true });
  const header = credential.header(env[credential.variable] ?? "");
  const proxy = await startModelProxy({ url: new URL(api), routes: ROUTES, credential: header }, env);
  try {
    const launch = claudeLaunch(config, turn, { [credential.variable]: proxy.token }, proxy.socket);
    const heard = await dialogue.hold(await turn.sandbox.start(launch));
    return outcomeOf(heard, turn, credential.variable);
  } finally {
    await proxy.close();
  }
}

function claudeLaunch(config: Config, turn: Turn, token: Record<string, string>, socket: string): Launch {
  const launch = launchOf(config, turn);
  const conversation = { source: turn.conversationFolder, target: "/conversation", writable: true };
  const extras = Object.entries(config.env).filter(([name]) => !CREDENTIALS.some((c) => c.variable === name));
  return {
    ...launch,
    command: [...config.command, ...claudeArguments(config, turn)],
    place: { ...launch.place, mounts: [...launch.place.mounts, conversation] },
    // The dialogue interrupts at the time limit itself. This one is the backstop.
    limits: { ...turn.limits, time: Math.min(turn.limits.time + 2 * GRACE, LONGEST_TIMER) },
    services: { ANTHROPIC_BASE_URL: socket },
    env: {
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_TELEMETRY: "1",
      ...Object.fromEntries(extras),
      ...token,
      CLAUDE_CONFIG_DIR: turn.sandbox.pathOf(conversation),
    },
  };
}

function claudeArguments(config: Config, { sandbox, conversation, fork, budget, ...turn }: Turn): string[] {
  const model = turn.model ?? config.model;
  return [
    [
      "-p",
      "--input-format=stream-json",
      "--output-format=stream-json",
      "--verbose",
      "--replay-user-messages",
    ],
    // A repository's own settings could run hooks, and send the requests elsewhere.
    ["--setting-sources", "user", "--strict-mcp-config"],
    sandbox.confined
      ? ["--dangerously-skip-permissions"]
      : ["--permission-mode=acceptEdits", `--allowedTools=${UNCONFINED_TOOLS}`],
    conversation ? [`--resume=${conversation.id}`, ...(fork ? ["--fork-session"] : [])] : [],
    model === undefined ? [] : [`--model=${model}`],
    budget === undefined ? [] : [`--max-budget-usd=${budget}`],
  ].flat();
}

/** A fork that never began has no conversation yet: the one that it was given is its source's. */
function unchanged(turn: Turn): Outcome["conversation"] {
  return turn.fork ? undefined : turn.conversation;
}

function outcomeOf(heard: Heard, turn: Turn, keyVariable: string): Outcome {
  const { id, totalCost, refusedHosts } = heard;
  const result = resultOf(heard, turn, keyVariable);
  if (result.kind === "conversation-lost") return { result, refusedHosts };
  if (id === undefined) return { result, conversation: unchanged(turn), refusedHosts };

  const before = turn.conversation?.reportedCost ?? 0;
  // The total runs on over resumes and forks. Where it has fallen, it began again at nothing.
  const cost = totalCost !== undefined && totalCost >= before ? totalCost - before : totalCost;
  return { result, conversation: { id, reportedCost: totalCost ?? before }, cost, refusedHosts };
}

/** The events decide, since Claude Code can exit 0 on an error, and can hang after a success. */
function resultOf({ result, ending, id, usageLimit, log }: Heard, turn: Turn, keyVariable: string): Result {
  const evidence = [log.trim(), ...(result?.errors ?? [])].join("\n").trim();
  if (turn.conversation && id === undefined && evidence.includes("No conversation found")) {
    return { kind: "conversation-lost" };
  }
  if (!result) return cutShort(ending, turn.limits, evidence);
  if (result.subtype === "error_max_budget_usd") return { kind: "over-budget" };
  if (result.subtype === "success" && !result.is_error) return { kind: "done", summary: result.result };

  const status = result.api_error_status;
  if (usageLimit || status === 429) return { kind: "limited", resetsAt: usageLimit?.resetsAt };
  return { kind: "failed", reason: explainError(status, keyVariable), log: evidence || result.result };
}

function explainError(status: number | null | undefined, keyVariable: string): string {
  if (!status) return "Claude Code ended with an error. Its log says more.";
  const answer = `The model's API answered ${status}`;
  if (status === 401 || status === 403) {
    return `${answer}: it refused the key. Check \`${keyVariable}\` in the worker's environment.`;
  }
  if (status === 404) return `${answer}. Check the model's name, and \`ANTHROPIC_BASE_URL\` if it is set.`;
  if (status >= 500) return `${answer}: it is down, overloaded or out of reach. Try again later.`;
  return `${answer}: it refused the request. The log gives its reason.`;
}
