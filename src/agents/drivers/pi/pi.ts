import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { HarnessConfig, McpServer } from "../../../config/schema/harnesses.ts";
import type { Launch, Mount } from "../../../sandbox/contract.ts";
import { getModelApi, getModelId, PROVIDERS } from "../providers.ts";
import { withSettingsFolder } from "../settings-folder.ts";
import { startSteerableRun } from "../steering.ts";
import type { Driver, DriverTurn, ModelAccess } from "../../contract.ts";
import { getConversationMount, buildLaunch } from "../launch.ts";
import { runSession } from "./session.ts";
import { PERMISSION_EXTENSION } from "./permission.ts";

const SKILLS = [".pi/skills", ".agents/skills"];

/** Pi by its own RPC mode. Its ACP adapter reports a failed request as success, and takes no MCP servers. */
export const pi: Driver = {
  title: "Pi",
  command: ["pi"],
  install: "npm install -g @earendil-works/pi-coding-agent",
  tested: ["1.10.0"],
  apis: ["anthropic", "openai", "gemini"],
  getModelApi,
  abilities: {
    resume: "native-or-hand-off",
    fork: "native",
    steer: "native",
    permissions: true,
    mcp: true,
    children: false,
  },
  start: (config, turn) =>
    startSteerableRun(turn, (queue) =>
      withSettingsFolder(buildSettingsFiles(turn), (folder) =>
        runSession(buildPiLaunch(config, turn, folder), turn, queue),
      ),
    ),
};

function buildPiLaunch(config: HarnessConfig, turn: DriverTurn, folder: Mount): Launch {
  const { sandbox, conversation, fork, access } = turn;
  const usual = buildLaunch(config, turn);
  const sessions = getConversationMount(turn);
  const model = access ? `${PROVIDERS[access.api].name}/${getModelId(access.api, turn.model)}` : turn.model;
  const options = [
    ["--mode", "rpc", "--offline"],
    // A repository's own files could run extensions and MCP servers. Skills are behind the same switch.
    [
      "--no-approve",
      ...SKILLS.flatMap((path) => ["--skill", join(sandbox.pathInside(turn.mounts.cwd), path)]),
    ],
    ["--session-dir", sandbox.pathInside(sessions)],
    ["--session-id", conversation && !fork ? conversation.id : randomUUID()],
    conversation && fork ? ["--fork", conversation.id] : [],
    model ? ["--model", model] : [],
    turn.askPermission ? ["--extension", join(sandbox.pathInside(folder), "gate.js")] : [],
  ];
  return {
    ...usual,
    command: [...usual.command, ...options.flat()],
    mounts: { ...usual.mounts, extra: [...usual.mounts.extra, sessions, folder] },
    env: { ...usual.env, PI_CODING_AGENT_DIR: sandbox.pathInside(folder) },
  };
}

function buildSettingsFiles({ access, mcp }: DriverTurn): Record<string, string> {
  const servers = Object.entries(mcp).map(([name, server]) => [name, buildMcpServer(server)]);
  return {
    "gate.js": PERMISSION_EXTENSION,
    // The proxy retries.
    "settings.json": JSON.stringify({ steeringMode: "all", retry: { enabled: false } }),
    "models.json": JSON.stringify({ providers: access ? buildProvider(access) : {} }),
    "mcp.json": JSON.stringify({ mcpServers: Object.fromEntries(servers) }),
  };
}

function buildProvider({ api, url, token }: ModelAccess) {
  const { name, path } = PROVIDERS[api];
  // Anthropic's SDK adds the path itself.
  return { [name]: { baseUrl: api === "anthropic" ? url : url + path, apiKey: token } };
}

function buildMcpServer(server: McpServer) {
  if ("url" in server) return { ...server, exposure: "direct" };
  const [command, ...args] = server.command;
  return { command, args, env: server.env, exposure: "direct" };
}
