import { mkdir, realpath, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { HarnessConfig, McpServer } from "../../config/schema/harnesses.ts";
import { type Launch, type Mount, succeeded } from "../../sandbox/contract.ts";
import { withTempFolder } from "../../sandbox/temporary.ts";
import type { DriverTurn } from "../contract.ts";
import { splitRepositoryEnv } from "../repository-env.ts";

/** What one driver adds to the launch. */
interface Additions {
  args?: string[];
  /** The harness's settings folder. It is mounted together with the conversation folder. */
  settings?: Mount;
  /** Variables that server.yml can override. */
  defaults?: Record<string, string>;
  env?: Record<string, string>;
}

/** The hosts that an agent may reach besides those that every sandbox may. */
export const listOwnHosts = ({ hosts }: HarnessConfig, mcp: DriverTurn["mcp"]) => [
  ...hosts,
  ...Object.values(mcp).flatMap((server) => ("url" in server ? new URL(server.url).host : server.hosts)),
];

export function buildLaunch(
  config: HarnessConfig,
  turn: DriverTurn,
  { args = [], settings, defaults, env }: Additions,
): Launch {
  const { given } = splitRepositoryEnv(config, turn.env);
  const servers = Object.values(turn.mcp);
  const folders = [...config.mounts, ...servers.flatMap((server) => ("url" in server ? [] : server.mounts))];
  const extra = [...turn.mounts.extra, ...folders.map((source) => ({ source, target: source }))];
  if (settings) extra.push(getConversationMount(turn), settings);
  return {
    command: [...config.command, ...args],
    mounts: { ...turn.mounts, extra },
    limits: turn.limits,
    watch: { activity: turn.activity, toolLimit: turn.limits.tool },
    env: { ...defaults, ...given, ...config.env, ...turn.secrets, ...env },
    environment: turn.environment,
    step: 1,
    network: true,
    allow: listOwnHosts(config, turn.mcp),
    ports: turn.access?.ports,
    mountProgram: true,
  };
}

export const formatBrief = ({ brief }: DriverTurn) =>
  brief ? `${brief.text}\n\n${brief.decisions}`.trim() : "";

export const getWorktreePath = ({ sandbox, mounts }: DriverTurn) => sandbox.pathInside(mounts.cwd);

/** Converts each MCP server to a harness's format, and keeps its name. */
export const mapMcpServers = <T>({ mcp }: DriverTurn, convert: (server: McpServer, name: string) => T) =>
  Object.fromEntries(Object.entries(mcp).map(([name, server]) => [name, convert(server, name)]));

/** The folder is new for each run, so it holds nothing that an agent left. `files` maps paths to their text. */
export function withSettingsFolder<T>(
  files: Record<string, string>,
  use: (mount: Mount) => Promise<T>,
  target = "/run/coppice/settings",
): Promise<T> {
  return withTempFolder("settings", async (folder) => {
    const source = await realpath(folder);
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(source, path)), { recursive: true });
      await writeFile(join(source, path), text);
    }
    return use({ source, target, writable: true });
  });
}

/** Makes `path` in the settings folder a link to the conversation folder, so that it outlives the run. */
export const linkConversation = (turn: DriverTurn, settings: Mount, path: string) =>
  symlink(turn.sandbox.pathInside(getConversationMount(turn)), join(settings.source, path));

/** Runs a shell script in the sandbox, with `folder` mounted as `$FOLDER`. Returns whether it succeeded. */
export async function runScript(
  turn: DriverTurn,
  script: string,
  env: Record<string, string> = {},
  folder = getConversationMount(turn),
): Promise<boolean> {
  const { ending } = await turn.sandbox.run({
    command: ["sh", "-c", script],
    mounts: { ...turn.mounts, extra: [...turn.mounts.extra, folder] },
    limits: { time: 30_000 },
    env: { ...env, FOLDER: turn.sandbox.pathInside(folder) },
  });
  return succeeded(ending);
}

export const getConversationMount = ({ conversationFolder }: DriverTurn): Mount => ({
  source: conversationFolder,
  target: "/conversation",
  writable: true,
});
