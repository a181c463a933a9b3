import { findServerFile, loadServerConfig } from "../read/server-file.ts";
import { readEnvConfig } from "./env-config.ts";

export type Settings = Awaited<ReturnType<typeof loadSettings>>;

/** All that the operator has set: the environment variables, and server.yml with its path. */
export async function loadSettings() {
  const env = readEnvConfig();
  return { env, config: await loadServerConfig(env.home), file: findServerFile(env.home) };
}
