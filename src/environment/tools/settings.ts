import { join } from "node:path";
import type { ServerConfig } from "../../config/schema/server.ts";

export interface ToolStoreSettings {
  folder: string;
  /** With `false`, only this machine's own programs and what is already in the store are used. */
  install: boolean;
  maxBytes: number;
  /** The longest that one launch may take, in milliseconds. No tool is evicted while a launch may be using it. */
  longestLaunch?: number;
  /** Called before a download, with a phrase such as "node 24.16.0". */
  onInstall?(this: void, what: string): void;
}

/** How long a run may wait between two of its launches. */
const WAIT_MS = 12 * 60 * 60_000;

/** A run may still need a tool that was used after this time. */
export const getInUseSince = ({ longestLaunch = 0 }: ToolStoreSettings) =>
  Date.now() - WAIT_MS - longestLaunch;

/** The workers and the command line of one Coppice home share one store. */
export function getToolStoreSettings(
  home: string,
  { tools, limits }: Pick<ServerConfig, "tools" | "limits">,
): ToolStoreSettings {
  return {
    folder: tools.folder ?? join(home, "tools"),
    install: tools.install,
    maxBytes: limits.tools,
    longestLaunch: Math.max(limits.run, limits.setup, limits.verify),
  };
}
