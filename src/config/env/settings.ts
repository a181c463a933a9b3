import { existsSync } from "node:fs";
import { join } from "node:path";
import { readEnvConfig } from "./env-config.ts";
import { ConfigError, describeDuplicateConfigs } from "../../text/errors.ts";
import { readIfPresent } from "../read/file.ts";
import { parseConfig } from "../read/parse.ts";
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

export type Settings = Awaited<ReturnType<typeof loadSettings>>;

/** All that the operator has set: the environment variables, and server.yml with its path. */
export async function loadSettings() {
  const env = readEnvConfig();
  return { env, config: await loadServerConfig(env.home), file: findServerFile(env.home) };
}
