import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { McpServer } from "../../../config/schema/harnesses.ts";
import type { Mount } from "../../../sandbox/contract.ts";
import type { DriverTurn } from "../../contract.ts";
import { formatBrief, linkConversation, mapMcpServers, runScript } from "../launch.ts";

/**
 * Disabling a repository's settings also disables its skills, sub-agents and rules, so they are linked in as the
 * user's. A skill that is a plugin is left out, because it could start programs. This script runs in the sandbox.
 */
const LINK_REPOSITORY = `
  from=$PWD/.claude
  mkdir "$FOLDER/skills" && ln -s "$from/agents" "$from/commands" "$from/rules" "$from/CLAUDE.md" "$FOLDER" || exit
  for skill in "$from"/skills/*; do
    if [ -d "$skill" ] && [ ! -e "$skill/.claude-plugin" ]; then ln -s "$skill" "$FOLDER/skills"; fi
  done`;

/** Tools that would wait for a person at a terminal, act after the run's end, or leave the thread's worktree. */
const DENIED_TOOLS = [
  "AskUserQuestion",
  "EnterPlanMode",
  "ExitPlanMode",
  "ScheduleWakeup",
  "CronCreate",
  "CronDelete",
  "CronList",
  "Monitor",
  "Workflow",
  "EnterWorktree",
  "ExitWorktree",
];
const SHELL_AND_WEB_TOOLS = ["Bash", "WebFetch", "WebSearch"];
const FILE_TOOLS = ["Read", "Edit", "Write", "Glob", "Grep", "NotebookEdit", "Skill"];

/** Fills Claude Code's config folder, and returns the matching arguments. Only `projects`, the conversation, is saved. */
export async function writeSettings(turn: DriverTurn, folder: Mount): Promise<string[]> {
  const inside = turn.sandbox.pathInside(folder);
  await linkConversation(turn, folder, "projects");
  await runScript(turn, LINK_REPOSITORY, {}, folder);
  // In a file, since a server's variables and headers may be secret, and any user of the host can read arguments.
  const mcpServers = mapMcpServers(turn, buildMcpServer);
  await writeFile(join(folder.source, "servers.json"), JSON.stringify({ mcpServers }));
  await writeFile(join(folder.source, "brief.md"), formatBrief(turn));

  const settings = {
    // A skill or a sub-agent can bring hooks of its own.
    disableAllHooks: true,
    // Claude Code cannot ask about the commands in a skill's text, and would fail the whole skill.
    disableSkillShellExecution: turn.askPermission !== undefined,
    // It would first ask Anthropic about each host, which the sandbox does not let it reach. The allow-list decides.
    skipWebFetchPreflight: true,
    permissions: { deny: DENIED_TOOLS, ...buildPermissionRules(turn, inside) },
  };
  const skipsPermissions = turn.sandbox.confined && !turn.askPermission;
  return [
    "--setting-sources=user",
    `--settings=${JSON.stringify(settings)}`,
    "--strict-mcp-config",
    `--mcp-config=${join(inside, "servers.json")}`,
    `--append-system-prompt-file=${join(inside, "brief.md")}`,
    // Otherwise a resumed conversation keeps the system prompt of its first run.
    "--system-prompt-snapshot=off",
    skipsPermissions ? "--dangerously-skip-permissions" : "--permission-mode=acceptEdits",
    ...(turn.askPermission ? ["--permission-prompt-tool=stdio"] : []),
  ];
}

function buildPermissionRules({ askPermission, mcp, sandbox, mounts }: DriverTurn, inside: string) {
  const servers = Object.keys(mcp).map((name) => `mcp__${name}`);
  if (!askPermission) return { allow: [...SHELL_AND_WEB_TOOLS, ...FILE_TOOLS, ...servers] };
  return {
    allow: ["mcp__coppice", `Read(/${inside}/skills/**)`, `Read(/${sandbox.pathInside(mounts.cwd)}/**)`],
    // These rules override a skill's `allowed-tools`, and Claude Code's own list of harmless commands.
    ask: [...SHELL_AND_WEB_TOOLS, ...servers.filter((server) => server !== "mcp__coppice")],
  };
}

/** Without `alwaysLoad`, the model would have to search for the server's tools. */
function buildMcpServer(server: McpServer) {
  if ("url" in server) return { type: "http", url: server.url, headers: server.headers, alwaysLoad: true };
  const [command, ...args] = server.command;
  return { type: "stdio", command, args, env: server.env, alwaysLoad: true };
}
