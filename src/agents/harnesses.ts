import {
  HARNESS_TYPES,
  type HarnessConfig,
  type HarnessEntry,
  harnessSchema,
} from "../config/schema/harnesses.ts";
import type { ServerConfig } from "../config/schema/server.ts";
import type { EnvVars } from "../sandbox/contract.ts";
import { findProgram } from "../sandbox/program.ts";
import type { Driver, Harness } from "./contract.ts";
import { createHarness } from "./create-harness.ts";
import { acp } from "./drivers/acp/acp.ts";
import { cursor } from "./drivers/acp/cursor.ts";
import { gemini } from "./drivers/acp/gemini.ts";
import { opencode } from "./drivers/acp/opencode.ts";
import { claude } from "./drivers/claude/claude.ts";
import { codex } from "./drivers/codex/codex.ts";
import { command } from "./drivers/command.ts";
import { pi } from "./drivers/pi/pi.ts";
import { RETRY_DELAYS_MS } from "./model-proxy/retry.ts";

export const DRIVERS: Record<HarnessEntry["type"], Driver> = {
  claude,
  codex,
  opencode,
  gemini,
  pi,
  cursor,
  acp,
  command,
};

/**
 * Lists the configured harnesses in order, then those found on `env.PATH`. Each account follows its harness, as
 * `NAME@ACCOUNT`. Secrets come only from `env`. `delays` are the milliseconds before each retry of a model request.
 */
export async function openHarnesses(
  { harnesses: entries, prices, limits }: ServerConfig,
  env: EnvVars,
  delays = RETRY_DELAYS_MS,
): Promise<Map<string, Harness>> {
  const settings = { env, prices, requests: limits.requests, delays };
  const unlisted = HARNESS_TYPES.filter((type) => !Object.hasOwn(entries, type)).map(
    (type): [string, HarnessEntry] => [type, harnessSchema.parse({ type })],
  );
  const harnesses = new Map<string, Harness>();
  for (const [name, entry] of [...Object.entries(entries), ...unlisted]) {
    const driver = DRIVERS[entry.type];
    const [program = entry.type, ...args] = entry.command ?? driver.command ?? [];
    const found = await findProgram(program, env.PATH);
    if (found === undefined && !Object.hasOwn(entries, name)) continue;

    const config: HarnessConfig = {
      ...entry,
      command: [found ?? program, ...args],
      secrets: [...new Set([...entry.secrets, ...(driver.direct?.secrets ?? [])])],
      hosts: [...new Set([...entry.hosts, ...(driver.direct?.hosts ?? [])])],
    };
    harnesses.set(name, createHarness(driver, config, settings));
    for (const [label, account] of Object.entries(entry.accounts)) {
      const accounts = { [label]: account };
      harnesses.set(`${name}@${label}`, createHarness(driver, { ...config, accounts }, settings));
    }
  }
  return harnesses;
}
