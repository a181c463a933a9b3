import { join } from "node:path";
import { readIfPresent } from "./file.ts";
import { parseConfig } from "./parse.ts";
import { serverSchema, type ServerConfig } from "./server.ts";

/** Reads the operator's `server.yml`. With no file, every key has its default. */
export async function loadServerConfig(home: string): Promise<ServerConfig> {
  const file = join(home, "server.yml");
  return parseConfig(serverSchema, readIfPresent(file) ?? "", file);
}
