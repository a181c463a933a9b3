import type { HarnessConfig, McpServer } from "../../../config/schema/harnesses.ts";
import { REGISTRY_VARIABLES } from "../../../sandbox/registries/shared.ts";
import { CERTIFICATE_VARIABLES, PROXY_VARIABLES, YARN_PROXY_VARIABLES } from "../../../sandbox/variables.ts";
import type { DriverTurn, ModelAccess } from "../../contract.ts";
import { getWorktreePath, mapMcpServers } from "../launch.ts";

type Value = string | number | boolean | Value[] | Table;
type Table = { [key: string]: Value | undefined };

const PROVIDER = "coppice";
const MCP_STARTUP_SECONDS = 30;

/** Codex passes few variables on to an MCP server. The server needs these to reach the network and the registries. */
const NETWORK_VARIABLES = [
  ...PROXY_VARIABLES,
  ...YARN_PROXY_VARIABLES,
  "NODE_USE_ENV_PROXY",
  ...CERTIFICATE_VARIABLES,
  ...REGISTRY_VARIABLES,
];

/** The text of config.toml for one run. */
export function buildConfig({ context }: HarnessConfig, turn: DriverTurn): string {
  const asks = turn.askPermission !== undefined;
  const config: Table = {
    ...(turn.access && buildProvider(turn.access, turn)),
    model_context_window: context,
    // By default the app server trusts the project, and starts the MCP servers that the project configures.
    projects: { [getWorktreePath(turn)]: { trust_level: "untrusted" } },
    mcp_servers: mapMcpServers(turn, (server, name) => buildMcpServer(name, server, turn)),
    mcp_optional_startup_grace_ms: MCP_STARTUP_SECONDS * 1000,
    // A login shell would run the home's profile, and the system's would reset PATH.
    allow_login_shell: false,
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    skills: { bundled: { enabled: false } },
    tools: { experimental_request_user_input: { enabled: false } },
    web_search: asks ? "disabled" : undefined,
    features: {
      // These run code from elsewhere, or call other services than the model.
      apps: false,
      plugins: false,
      hooks: false,
      shell_snapshot: false,
      skill_mcp_dependency_install: false,
      api_key_model_discovery: false,
      image_generation: false,
      // Otherwise the model is told only the names of the repository's skills.
      omit_skill_descriptions: false,
      // These keep working after the turn.
      goals: false,
      memories: false,
      // The proxy reads the requests, and does the retrying.
      enable_request_compression: false,
      unbounded_connection_retries: false,
      // Like web search, these never ask for permission: viewing any image, and typing into an allowed command.
      view_image: !asks,
      unified_exec_tty: !asks,
    },
  };
  return toTomlEntries(config).join("\n");
}

/** These override the settings in a saved conversation, which an earlier run's agent could have changed. */
export function buildThreadSettings(turn: DriverTurn) {
  return {
    cwd: getWorktreePath(turn),
    model: turn.model,
    modelProvider: turn.access && PROVIDER,
    // A resumed conversation gets the new text only after a compaction. Until then, its messages hold the same.
    developerInstructions: turn.brief?.decisions || undefined,
    approvalPolicy: turn.askPermission ? "untrusted" : "never",
    approvalsReviewer: "user",
    // Coppice's sandbox confines it. In Codex's own, `git commit` fails.
    sandbox: "danger-full-access",
  };
}

/** To Codex a subscription looks like a key: the proxy signs in, and knows where to send the requests. */
function buildProvider({ url, token }: ModelAccess, { limits }: DriverTurn): Table {
  const provider = {
    name: "Coppice",
    base_url: `${url}/v1`,
    wire_api: "responses",
    http_headers: { Authorization: `Bearer ${token}` },
    supports_websockets: false,
    request_max_retries: 0,
    // The proxy cannot try again once a reply has begun.
    stream_max_retries: 1,
    stream_idle_timeout_ms: limits.reply,
  };
  return { model_provider: PROVIDER, model_providers: { [PROVIDER]: provider } };
}

function buildMcpServer(name: string, server: McpServer, { askPermission, limits }: DriverTurn): Table {
  const transport =
    "url" in server
      ? { url: server.url, http_headers: server.headers }
      : {
          command: server.command[0],
          args: server.command.slice(1),
          env: server.env,
          env_vars: NETWORK_VARIABLES,
        };
  return {
    ...transport,
    required: name === "coppice",
    startup_timeout_sec: MCP_STARTUP_SECONDS,
    tool_timeout_sec: Math.ceil(limits.tool / 1000),
    default_tools_approval_mode: askPermission && name !== "coppice" ? "prompt" : "approve",
    // Otherwise the model would have to search for the server's tools.
    omit_tools_from: ["deferred"],
  };
}

function toTomlEntries(table: Table): string[] {
  return Object.entries(table).flatMap(([key, value]) =>
    value === undefined ? [] : `${toToml(key)} = ${toToml(value)}`,
  );
}

function toToml(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(toToml).join(", ")}]`;
  return typeof value === "object" ? `{ ${toTomlEntries(value).join(", ")} }` : JSON.stringify(value);
}
