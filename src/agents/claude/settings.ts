import { symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { McpServer } from "../../config/harnesses.ts";
import type { Mount } from "../../sandbox/contract.ts";
import type { DriverTurn } from "../contract.ts";
import { conversationMount } from "../launch.ts";

/** Turning off a repository's settings turns these off with them. So they come in as if they were the user's. */
const FROM_REPOSITORY = ["skills", "agents", "commands", "rules", "CLAUDE.md"];

/** Tools that would wait for a person at a terminal, act after the run's end, or leave the thread's worktree. */
const UNUSABLE =
  "AskUserQuestion EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree ScheduleWakeup CronCreate CronDelete CronList".split(
    " ",
  );
const FAR_REACHING = ["Bash", "Monitor", "WebFetch", "WebSearch"];
const ON_FILES = ["Read", "Edit", "Write", "Glob", "Grep", "NotebookEdit", "Skill"];

/** Claude Code's own folder. It lasts for one run, so no run can leave settings for the next. */
export const settingsMount = (source: string): Mount => ({ source, target: "/claude", writable: true });

/** Fills a fresh folder, and gives the arguments that go with it. Only `projects`, the conversation, leads to what is saved. */
export async function writeSettings(turn: DriverTurn, folder: string): Promise<string[]> {
  const { sandbox, place, mcp } = turn;
  const inside = sandbox.pathOf(settingsMount(folder));
  await symlink(sandbox.pathOf(conversationMount(turn)), join(folder, "projects"));
  for (const name of FROM_REPOSITORY) {
    await symlink(join(sandbox.pathOf(place.cwd), ".claude", name), join(folder, name));
  }
  // In a file, since a server's variables and headers may be secret, and any user of the host can read arguments.
  const mcpServers = Object.fromEntries(
    Object.entries(mcp).map(([name, server]) => [name, serverOf(server)]),
  );
  await writeFile(join(folder, "servers.json"), JSON.stringify({ mcpServers }));

  // A skill or a sub-agent can bring hooks of its own.
  const settings = { disableAllHooks: true, permissions: { deny: UNUSABLE, ...rulesOf(turn, inside) } };
  return [
    "--setting-sources=user",
    `--settings=${JSON.stringify(settings)}`,
    "--strict-mcp-config",
    `--mcp-config=${join(inside, "servers.json")}`,
    sandbox.confined && !turn.permit ? "--dangerously-skip-permissions" : "--permission-mode=acceptEdits",
    ...(turn.permit ? ["--permission-prompt-tool=stdio"] : []),
  ];
}

function rulesOf({ permit, mcp }: DriverTurn, inside: string) {
  const servers = Object.keys(mcp).map((name) => `mcp__${name}`);
  if (!permit) return { allow: [...FAR_REACHING, ...ON_FILES, ...servers] };
  return {
    allow: ["mcp__coppice", `Read(/${inside}/skills/**)`],
    // These rules beat a skill's `allowed-tools`, and Claude Code's own list of harmless commands.
    ask: [...FAR_REACHING, ...servers.filter((server) => server !== "mcp__coppice")],
  };
}

/** Without `alwaysLoad`, the model would have to search for the server's tools. */
function serverOf(server: McpServer) {
  if ("url" in server) return { type: "http", url: server.url, headers: server.headers, alwaysLoad: true };
  const [command, ...args] = server.command;
  return { type: "stdio", command, args, env: server.env, alwaysLoad: true };
}
