import type { HarnessConfig } from "../../config/schema/harnesses.ts";
import type { Launch, Mount } from "../../sandbox/contract.ts";
import type { DriverTurn } from "../contract.ts";
import { splitRepositoryEnv } from "../repository-env.ts";

/** What the launches of all harnesses have in common. A driver says where `turn.access` goes. */
export function buildLaunch(config: HarnessConfig, turn: DriverTurn): Launch {
  const { mounts, limits, access, secrets, mcp, env } = turn;
  const servers = Object.values(mcp);
  const folders = [...config.mounts, ...servers.flatMap((server) => ("url" in server ? [] : server.mounts))];
  return {
    command: config.command,
    mounts: { ...mounts, extra: [...mounts.extra, ...folders.map((source) => ({ source, target: source }))] },
    limits,
    env: { ...splitRepositoryEnv(config, env).given, ...config.env, ...secrets },
    network: true,
    allow: [
      ...config.hosts,
      ...servers.flatMap((server) => ("url" in server ? new URL(server.url).host : server.hosts)),
    ],
    ports: access?.ports,
    mountProgram: true,
  };
}

/** Where a harness finds `turn.conversationFolder`. */
export const getConversationMount = ({ conversationFolder }: DriverTurn): Mount => ({
  source: conversationFolder,
  target: "/conversation",
  writable: true,
});
