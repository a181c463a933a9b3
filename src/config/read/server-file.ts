import { existsSync } from "node:fs";
import { join } from "node:path";
import { ConfigError, describeDuplicateConfigs } from "../../text/errors.ts";
import { readIfPresent } from "./file.ts";
import { parseConfig } from "./parse.ts";
import { serverSchema, type ServerConfig } from "../schema/server.ts";

/** The path of the operator's file, or where it would be made. */
export function findServerFile(home: string): string {
  const found = ["server.yml", "server.yaml"].map((name) => join(home, name)).filter(existsSync);
  if (found.length > 1) throw new ConfigError(describeDuplicateConfigs(found));
  return found[0] ?? join(home, "server.yml");
}

/** With no file, every key has its default. */
export async function loadServerConfig(home: string): Promise<ServerConfig> {
  const file = findServerFile(home);
  return parseConfig(serverSchema, readIfPresent(file) ?? "", file);
}
