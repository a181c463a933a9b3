import { existsSync } from "node:fs";
import { type EnvConfig, readEnvConfig } from "../../../config/env/env-config.ts";
import { ConfigError } from "../../../text/errors.ts";
import { loadServerConfig, findServerFile } from "../../../config/read/server-file.ts";
import type { ServerConfig } from "../../../config/schema/server.ts";
import type { CheckResult } from "./finding.ts";

export interface Settings {
  environment: EnvConfig;
  config: ServerConfig;
  /** The path of server.yml. */
  file: string;
}

export async function checkSettings(): Promise<CheckResult<Settings>> {
  const about = { subject: "settings", topic: "settings" };
  try {
    const environment = readEnvConfig(process.env, process.cwd());
    const config = await loadServerConfig(environment.home);
    const file = findServerFile(environment.home);
    const text = existsSync(file) ? `${file} has no mistakes.` : `There is no ${file}, so the defaults hold.`;
    return { findings: [{ ...about, level: "fine", text }], found: { environment, config, file } };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const text = "The settings have mistakes, so nothing else was checked.";
    const fix = "Mend them, and run `coppice doctor` again.";
    return { findings: [{ ...about, level: "problem", text, log: error.problems, fix }] };
  }
}
