import type { HarnessConfig } from "../../config/schema/harnesses.ts";
import type { Launch, Mount } from "../../sandbox/contract.ts";
import type { DriverTurn } from "../contract.ts";
import { variablesFor } from "../repository-env.ts";

/** What the launches of all harnesses have in common. A driver says where `turn.access` goes. */
export function launchOf(config: HarnessConfig, turn: DriverTurn): Launch {
  const { place, limits, access, secrets, mcp, env } = turn;
  const servers = Object.values(mcp);
  const folders = [...config.mounts, ...servers.flatMap((server) => ("url" in server ? [] : server.mounts))];
  return {
    command: config.command,
    place: { ...place, mounts: [...place.mounts, ...folders.map((source) => ({ source, target: source }))] },
    limits,
    env: { ...variablesFor(config, env).given, ...config.env, ...secrets },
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
export const conversationMount = ({ conversationFolder }: DriverTurn): Mount => ({
  source: conversationFolder,
  target: "/conversation",
  writable: true,
});
