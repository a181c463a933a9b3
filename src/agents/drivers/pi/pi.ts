import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { HarnessConfig, McpServer } from "../../../config/schema/harnesses.ts";
import { MAX_TIMER_MS } from "../../../config/schema/units.ts";
import type { Launch, Mount } from "../../../sandbox/contract.ts";
import { type Driver, type DriverTurn, FULL_ABILITIES, type ModelAccess } from "../../contract.ts";
import {
  buildLaunch,
  formatBrief,
  getConversationMount,
  getWorktreePath,
  mapMcpServers,
  withSettingsFolder,
} from "../launch.ts";
import {
  getModelApi,
  getProvider,
  getQualifiedModel,
  getMaxReplyTokens,
  isMakersModel,
} from "../providers.ts";
import { startSteerableRun } from "../steering.ts";
import { PERMISSION_EXTENSION } from "./permission.ts";
import { runSession } from "./session.ts";

const SKILLS = [".pi/skills", ".agents/skills"];

/** Pi, through its RPC mode. Its ACP adapter reports a failed request as a success, and takes no MCP servers. */
export const pi: Driver = {
  title: "Pi",
  command: ["pi"],
  install: "npm install -g @earendil-works/pi-coding-agent",
  tested: ["1.10.0"],
  apis: ["anthropic", "openai", "gemini"],
  getModelApi,
  chatCompletions: true,
  abilities: { ...FULL_ABILITIES, resume: "native-or-hand-off", children: false },
  keepsBrief: true,
  start: (config, turn) =>
    startSteerableRun(turn, (queue) =>
      withSettingsFolder(buildSettingsFiles(config, turn), (folder) =>
        runSession(buildPiLaunch(config, turn, folder), turn, queue),
      ),
    ),
};

function buildPiLaunch(config: HarnessConfig, turn: DriverTurn, folder: Mount): Launch {
  const { sandbox, conversation, fork } = turn;
  const model = getQualifiedModel(turn);
  const options = [
    ["--mode", "rpc", "--offline"],
    // The brief holds the repository's instructions already.
    ["--no-context-files"],
    // `--no-approve` keeps the repository from running extensions and MCP servers, but also disables its skills.
    ["--no-approve", ...SKILLS.flatMap((path) => ["--skill", join(getWorktreePath(turn), path)])],
    ["--session-dir", sandbox.pathInside(getConversationMount(turn))],
    ["--session-id", conversation && !fork ? conversation.id : randomUUID()],
    conversation && fork ? ["--fork", conversation.id] : [],
    model ? ["--model", model] : [],
    turn.effort ? ["--thinking", turn.effort] : [],
    turn.askPermission ? ["--extension", join(sandbox.pathInside(folder), "permission.js")] : [],
  ];
  const env = { PI_CODING_AGENT_DIR: sandbox.pathInside(folder) };
  return buildLaunch(config, turn, { args: options.flat(), settings: folder, env });
}

function buildSettingsFiles(config: HarnessConfig, turn: DriverTurn): Record<string, string> {
  // By default Pi keeps 36,000 tokens aside, which may be all of a small context.
  const tokens = config.context && getMaxReplyTokens(config.context);
  const compaction = tokens && { reserveTokens: tokens, keepRecentTokens: tokens };
  return {
    "APPEND_SYSTEM.md": formatBrief(turn),
    "permission.js": PERMISSION_EXTENSION,
    "settings.json": JSON.stringify({
      steeringMode: "all",
      // The proxy retries.
      retry: { enabled: false },
      compaction,
      // Pi would fail and not try again. So it waits until Coppice ends the run, which says more.
      httpIdleTimeoutMs: Math.min(2 * turn.limits.reply, MAX_TIMER_MS),
    }),
    "models.json": JSON.stringify({
      providers: turn.access ? buildProvider(config, turn.access, turn.model) : {},
    }),
    "mcp.json": JSON.stringify({ mcpServers: mapMcpServers(turn, (server) => buildMcpServer(server, turn)) }),
  };
}

function buildProvider({ context, effort }: HarnessConfig, access: ModelAccess, model?: string) {
  const { api, url, token, chatCompletions, isProvider } = access;
  const { name, path, id } = getProvider(access, model);
  const limits =
    context === undefined ? {} : { contextWindow: context, maxTokens: getMaxReplyTokens(context) };
  // Pi takes a name that it does not know for a pattern. But listing a model replaces what Pi knows of it.
  const isKnown = !chatCompletions && (isProvider || isMakersModel(id));
  const provider = {
    // Anthropic's SDK adds the path itself.
    baseUrl: api === "anthropic" ? url : url + path,
    apiKey: token,
    // Pi guesses from the address whether a server takes the field `store`, but it sees only the proxy's.
    ...(chatCompletions && { api: "openai-completions", compat: { supportsStore: false } }),
    ...(isKnown
      ? { modelOverrides: { [id]: limits } }
      : { models: [{ id, reasoning: effort !== undefined, ...limits }] }),
  };
  return { [name]: provider };
}

function buildMcpServer(server: McpServer, { limits }: DriverTurn) {
  const common = { exposure: "direct", timeout: Math.ceil(limits.tool / 1000) };
  if ("url" in server) return { ...server, ...common };
  const [command, ...args] = server.command;
  return { command, args, env: server.env, ...common };
}
