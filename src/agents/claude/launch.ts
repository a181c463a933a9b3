import type { HarnessConfig, McpServer } from "../../config/harnesses.ts";
import type { Launch } from "../../sandbox/contract.ts";
import type { DriverTurn, ModelAccess } from "../contract.ts";
import { conversationMount, launchOf } from "../launch.ts";
import { GRACE } from "./dialogue.ts";

const UNCONFINED_TOOLS = "Bash,Read,Edit,Write,Glob,Grep,NotebookEdit,WebFetch,WebSearch,Skill".split(",");
const LONGEST_TIMER = 2 ** 31 - 1;

/** `settingsFolder` is a folder of the host that lasts for this run. */
export function claudeLaunch(config: HarnessConfig, turn: DriverTurn, settingsFolder: string): Launch {
  const launch = launchOf(config, turn);
  const settings = { source: settingsFolder, target: "/claude", writable: true };
  return {
    ...launch,
    command: [...config.command, ...claudeArguments(turn)],
    place: { ...launch.place, mounts: [...launch.place.mounts, conversationMount(turn), settings] },
    // The dialogue interrupts at the time limit itself. This one is the backstop.
    limits: { ...turn.limits, time: Math.min(turn.limits.time + 2 * GRACE, LONGEST_TIMER) },
    env: {
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_TELEMETRY: "1",
      ...launch.env,
      ...(turn.access && signIn(turn.access)),
      CLAUDE_CONFIG_DIR: turn.sandbox.pathOf(settings),
    },
  };
}

const signIn = ({ kind, url, token }: ModelAccess) => ({
  ANTHROPIC_BASE_URL: url,
  ANTHROPIC_API_KEY: kind === "key" ? token : "",
  CLAUDE_CODE_OAUTH_TOKEN: kind === "subscription" ? token : "",
  // The proxy has done the retrying.
  CLAUDE_CODE_MAX_RETRIES: "2",
});

function claudeArguments(turn: DriverTurn): string[] {
  const { conversation, fork, model, mcp } = turn;
  const mcpServers = Object.fromEntries(
    Object.entries(mcp).map(([name, server]) => [name, serverOf(server)]),
  );
  return [
    [
      "-p",
      "--input-format=stream-json",
      "--output-format=stream-json",
      "--verbose",
      "--replay-user-messages",
    ],
    // A repository's own settings could run hooks, and send the requests elsewhere.
    ["--setting-sources=user", "--strict-mcp-config", `--mcp-config=${JSON.stringify({ mcpServers })}`],
    ["--disallowedTools=AskUserQuestion"],
    permissionArguments(turn),
    conversation ? [`--resume=${conversation.id}`, ...(fork ? ["--fork-session"] : [])] : [],
    model === undefined ? [] : [`--model=${model}`],
  ].flat();
}

function permissionArguments({ permit, sandbox, mcp }: DriverTurn): string[] {
  if (permit)
    return ["--permission-mode=acceptEdits", "--permission-prompt-tool=stdio", "--allowedTools=mcp__coppice"];
  if (sandbox.confined) return ["--dangerously-skip-permissions"];
  const tools = [...UNCONFINED_TOOLS, ...Object.keys(mcp).map((name) => `mcp__${name}`)];
  return ["--permission-mode=acceptEdits", `--allowedTools=${tools.join(",")}`];
}

/** Without `alwaysLoad`, the model would have to search for the server's tools. */
function serverOf(server: McpServer) {
  if ("url" in server) return { type: "http", url: server.url, headers: server.headers, alwaysLoad: true };
  const [command, ...args] = server.command;
  return { type: "stdio", command, args, env: server.env, alwaysLoad: true };
}
