import type { EnvVars } from "../contract.ts";
import { findProgram } from "../program.ts";
import { withTempFolder } from "../temporary.ts";
import { readNpmSettings } from "./node.ts";
import {
  findOnce,
  findRequestedHost,
  omitEmpty,
  parseUrls,
  type Registries,
  runTool,
  toAllowEntry,
} from "./shared.ts";

/** Deno has a registry of its own, and takes npm's packages from npm's. */
export async function findDenoRegistries(hostEnv: EnvVars): Promise<Registries> {
  if (!(await findProgram("deno", hostEnv.PATH))) return { allow: [], env: {} };
  const [mirror] = parseUrls([hostEnv.JSR_URL]);
  const { main, isOverridden } = await readNpmSettings(hostEnv);
  // Deno reads npm's variable only in capitals.
  const env = omitEmpty({
    JSR_URL: mirror?.href,
    NPM_CONFIG_REGISTRY: isOverridden ? main?.href : undefined,
  });
  if (mirror) return { allow: [toAllowEntry(mirror)], env };
  const ask = (HTTPS_PROXY: string) =>
    withTempFolder("deno", (DENO_DIR) => {
      const own = { PATH: hostEnv.PATH, DENO_DIR, DENO_NO_UPDATE_CHECK: "1", HTTPS_PROXY };
      return runTool(own, "deno", ["info", "--no-config", "jsr:@any/any"]);
    });
  return {
    allow: [],
    env,
    hostFinders: [findOnce(async () => (await findRequestedHost(ask)).map(toAllowEntry))],
  };
}
