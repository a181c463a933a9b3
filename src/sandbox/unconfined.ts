import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { followSession } from "./caps/proc.ts";
import { type Confinement, exitOf, killNow, throughShell } from "./backend.ts";
import type { Environment, SandboxSettings } from "./contract.ts";
import {
  CERTIFICATE_VARIABLES,
  ownVariables,
  pickVariables,
  searchPath,
  YARN_PROXY_VARIABLES,
  PROXY_VARIABLES,
} from "./variables.ts";
import { reservePort } from "./network/free-port.ts";
import { findProgram } from "./program.ts";
import type { Registries } from "./registries/shared.ts";
import { findRegistries } from "./registries/list.ts";
import { toolchainVariables } from "./toolchains.ts";

const MOST_SWEEPS = 500;

/** `sandbox: none`. It keeps the small environment and the limits, and confines nothing. */
export function openUnconfined(settings: SandboxSettings, host: Environment): Confinement {
  const path = searchPath(host, settings.mounts);
  const toolVariables = toolchainVariables(host);
  let registries: Promise<Registries> | undefined;

  async function networkVariables(): Promise<Record<string, string>> {
    registries ??= findRegistries(host);
    const direct = ["localhost,127.0.0.1,::1", host.no_proxy ?? host.NO_PROXY].filter(Boolean).join(",");
    return {
      ...(await registries).env,
      ...pickVariables({ ...host, NO_PROXY: direct, no_proxy: direct }, PROXY_VARIABLES),
      ...pickVariables(host, YARN_PROXY_VARIABLES),
      ...pickVariables(host, CERTIFICATE_VARIABLES),
    };
  }

  return {
    confined: false,
    has: async (program) => (await findProgram(program, path.join(":"))) !== undefined,
    async spawn(launch, scratch, stdio, entrance) {
      const { cwd, home } = launch.place;
      // Node would report a missing folder as a missing program.
      await stat(cwd.source);
      const temporary = join(scratch, "tmp");
      await mkdir(temporary);
      const [name = "", ...args] = launch.command;
      const found = launch.mountProgram ? await findProgram(name, host.PATH) : undefined;
      const marker = randomUUID();
      const own = launch.network ? await reservePort() : undefined;
      const env = {
        ...ownVariables(path, home.source, temporary),
        ...(!launch.bare && toolVariables),
        ...(launch.network ? await networkVariables() : {}),
        ...launch.env,
        ...(own && { PORT: String(own.port) }),
        COPPICE_LAUNCH: marker,
      };

      const [program = "", ...rest] = [...entrance, ...throughShell([found ?? name, ...args])];
      const root = spawn(program, rest, { cwd: cwd.source, env, detached: true, stdio });
      const exit = exitOf(root);
      await once(root, "spawn");
      const kill = () => root.pid !== undefined && killNow(-root.pid);
      const members = followSession(root.pid, `COPPICE_LAUNCH=${marker}`);
      return {
        root,
        exit,
        kill,
        async clear() {
          kill();
          await sweep(`COPPICE_LAUNCH=${marker}`);
          own?.release();
        },
        members: async () => members(),
        refusedHosts: () => [],
      };
    },
  };
}

/** A daemon leaves its process group, but keeps its environment. */
async function sweep(marker: string): Promise<void> {
  for (let round = 0; round < MOST_SWEEPS; round++) {
    const left = await processesWith(marker);
    if (left.length === 0) return;
    left.forEach(killNow);
    await delay(10);
  }
}

async function processesWith(marker: string): Promise<number[]> {
  const entries = await readdir("/proc").catch(() => []);
  const found = [];
  for (const pid of entries.filter((entry) => /^\d+$/.test(entry))) {
    const environment = await readFile(`/proc/${pid}/environ`).catch(() => undefined);
    if (environment?.includes(marker)) found.push(Number(pid));
  }
  return found;
}
