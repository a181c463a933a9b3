import { join } from "node:path";
import type { Logger } from "pino";
import { openHarnesses } from "../agents/harnesses.ts";
import type { EnvConfig } from "../config/env/env-config.ts";
import { findServerFile } from "../config/env/settings.ts";
import type { ServerConfig } from "../config/schema/server.ts";
import { getToolStoreSettings } from "../environment/tools/settings.ts";
import { openToolStore } from "../environment/tools/store.ts";
import { openWorktrees } from "../worktrees/open.ts";
import { checkSigningKey } from "../worktrees/git/signing.ts";
import { claimWorkerFolder, ensureWorkerName } from "./home.ts";
import { openServerSandbox } from "./sandbox.ts";

export type WorkerDeps = Awaited<ReturnType<typeof openWorkerDeps>>;

export async function openWorkerDeps(env: EnvConfig, config: ServerConfig, sockets: string, log: Logger) {
  const { home, variables } = env;
  const { limits } = config;
  const sandbox = await openServerSandbox(env, config, [sockets]);
  if (!sandbox.confined)
    log.warn(
      "With `sandbox: none`, agents and tests can reach all that this user can, the App's key included.",
    );
  const harnesses = await openHarnesses(config, variables);
  if (harnesses.size === 0)
    log.warn(
      `No harness was found. \`coppice harness list\` shows how to install one, or add one under \`harnesses\` in ${findServerFile(home)}.`,
    );
  if (config.signing) await checkSigningKey(config.signing.key);
  const directory = await claimWorkerFolder(home, sockets);
  const worktrees = await openWorktrees({
    directory,
    sandbox,
    cacheLimit: limits.cache,
    lfs: { checkout: limits.lfs, cache: limits["lfs-cache"] },
    files: join(home, "files"),
    // Spare worktrees are removed well before the disk is so full that the worker must pause.
    spares: { maxRepos: limits.spares, idle: limits.idle, minFreeBytes: 2 * limits["free-disk"], log },
  });
  const onInstall = (what: string) => log.info({ tool: what }, "Installing a tool");
  const store = openToolStore({ ...getToolStoreSettings(home, config), onInstall }, sandbox, variables);
  return { name: await ensureWorkerName(directory), directory, sandbox, store, harnesses, worktrees };
}
