import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { HarnessConfig, McpServer } from "../../../config/schema/harnesses.ts";
import type { Launch, Mount } from "../../../sandbox/contract.ts";
import { apiOf, modelId, PROVIDERS } from "../providers.ts";
import { withSettingsFolder } from "../settings-folder.ts";
import { steerable } from "../steering.ts";
import type { Driver, DriverTurn, ModelAccess } from "../../contract.ts";
import { conversationMount, launchOf } from "../launch.ts";
import { converse } from "./session.ts";
import { GATE } from "./permission.ts";

const SKILLS = [".pi/skills", ".agents/skills"];

/** Pi by its own RPC mode. Its ACP adapter reports a failed request as success, and takes no MCP servers. */
export const pi: Driver = {
  title: "Pi",
  command: ["pi"],
  install: "npm install -g @earendil-works/pi-coding-agent",
  tested: ["1.10.0"],
  apis: ["anthropic", "openai", "gemini"],
  apiOf,
  abilities: {
    resume: "native-or-hand-off",
    fork: "native",
    steer: "native",
    permissions: true,
    mcp: true,
    children: false,
  },
  start: (config, turn) =>
    steerable(turn, (unsaid) =>
      withSettingsFolder(filesOf(turn), (folder) => converse(launch(config, turn, folder), turn, unsaid)),
    ),
};

function launch(config: HarnessConfig, turn: DriverTurn, folder: Mount): Launch {
  const { sandbox, conversation, fork, access } = turn;
  const usual = launchOf(config, turn);
  const sessions = conversationMount(turn);
  const model = access ? `${PROVIDERS[access.api].name}/${modelId(access.api, turn.model)}` : turn.model;
  const options = [
    ["--mode", "rpc", "--offline"],
    // A repository's own files could run extensions and MCP servers. Skills are behind the same switch.
    ["--no-approve", ...SKILLS.flatMap((path) => ["--skill", join(sandbox.pathOf(turn.place.cwd), path)])],
    ["--session-dir", sandbox.pathOf(sessions)],
    ["--session-id", conversation && !fork ? conversation.id : randomUUID()],
    conversation && fork ? ["--fork", conversation.id] : [],
    model ? ["--model", model] : [],
    turn.permit ? ["--extension", join(sandbox.pathOf(folder), "gate.js")] : [],
  ];
  return {
    ...usual,
    command: [...usual.command, ...options.flat()],
    place: { ...usual.place, mounts: [...usual.place.mounts, sessions, folder] },
    env: { ...usual.env, PI_CODING_AGENT_DIR: sandbox.pathOf(folder) },
  };
}

function filesOf({ access, mcp }: DriverTurn): Record<string, string> {
  const servers = Object.entries(mcp).map(([name, server]) => [name, serverOf(server)]);
  return {
    "gate.js": GATE,
    // The proxy retries.
    "settings.json": JSON.stringify({ steeringMode: "all", retry: { enabled: false } }),
    "models.json": JSON.stringify({ providers: access ? providerOf(access) : {} }),
    "mcp.json": JSON.stringify({ mcpServers: Object.fromEntries(servers) }),
  };
}

function providerOf({ api, url, token }: ModelAccess) {
  const { name, path } = PROVIDERS[api];
  // Anthropic's SDK adds the path itself.
  return { [name]: { baseUrl: api === "anthropic" ? url : url + path, apiKey: token } };
}

function serverOf(server: McpServer) {
  if ("url" in server) return { ...server, exposure: "direct" };
  const [command, ...args] = server.command;
  return { command, args, env: server.env, exposure: "direct" };
}
