import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { type Backend, sendSignal, throughShell, waitForExit } from "./backend.ts";
import { findBrowserVariables } from "./browser.ts";
import { followSession } from "./caps/proc.ts";
import type { EnvVars, SandboxSettings } from "./contract.ts";
import { reservePort } from "./network/free-port.ts";
import { isNpx, startThroughNpx } from "./npx.ts";
import { findProgram, pinInterpreter } from "./program.ts";
import { createRegistryFinder } from "./registries/list.ts";
import { findToolchainVariables } from "./toolchains.ts";
import {
  buildBaseVariables,
  buildSearchPath,
  CERTIFICATE_VARIABLES,
  LOOPBACK_HOSTS,
  pickVariables,
  PROXY_VARIABLES,
  YARN_PROXY_VARIABLES,
} from "./variables.ts";

const MAX_KILL_ROUNDS = 500;

/** `sandbox: none`: the same variables and limits as in bubblewrap, but no isolation. */
export function openUnconfined(settings: SandboxSettings, hostEnv: EnvVars): Backend {
  const path = buildSearchPath(hostEnv, settings.mounts);
  const toolVariables = { ...findToolchainVariables(hostEnv), ...findBrowserVariables(path) };
  const findOnPath = (program: string) => findProgram(program, path.join(":"));
  const findRegistries = createRegistryFinder(hostEnv);

  async function networkVariables(toolFolders?: string[]): Promise<Record<string, string>> {
    const direct = [LOOPBACK_HOSTS, hostEnv.no_proxy ?? hostEnv.NO_PROXY].filter(Boolean).join(",");
    return {
      ...(await findRegistries(toolFolders)).env,
      ...pickVariables({ ...hostEnv, NO_PROXY: direct, no_proxy: direct }, PROXY_VARIABLES),
      ...pickVariables(hostEnv, [...YARN_PROXY_VARIABLES, ...CERTIFICATE_VARIABLES]),
    };
  }

  return {
    confined: false,
    path,
    hasProgram: async (program) => (await findOnPath(program)) !== undefined,
    async spawn(launch, scratch, stdio, commandPrefix) {
      const { cwd, home } = launch.mounts;
      // Node would report a missing folder as a missing program.
      await stat(cwd.source);
      const temporary = join(scratch, "tmp");
      await mkdir(temporary);
      const [name = "", ...args] = launch.command;
      const found =
        launch.mountProgram && ((await findProgram(name, hostEnv.PATH)) ?? (await findOnPath(name)));
      const start = found && launch.path?.length ? await pinInterpreter(found, findOnPath) : [found || name];
      const command =
        found && isNpx(launch.command) ? startThroughNpx([found, ...args], path, false) : [...start, ...args];
      const id = randomUUID();
      const marker = `COPPICE_LAUNCH=${id}`;
      const reserved = launch.network ? await reservePort() : undefined;
      const env = {
        ...buildBaseVariables([...(launch.path ?? []), ...path], home.source, temporary),
        ...(!launch.internal && toolVariables),
        ...(launch.network && (await networkVariables(launch.path))),
        ...launch.env,
        ...(reserved && { PORT: String(reserved.port) }),
        COPPICE_LAUNCH: id,
      };

      const [program = "", ...rest] = [
        ...commandPrefix,
        ...throughShell([...(launch.prefix ?? []), ...command]),
      ];
      const root = spawn(program, rest, { cwd: cwd.source, env, detached: true, stdio });
      const exit = waitForExit(root);
      await once(root, "spawn");
      const kill = () => root.pid !== undefined && sendSignal(-root.pid, "SIGKILL");
      const listProcesses = followSession(root.pid, marker);
      return {
        root,
        exit,
        kill,
        async cleanUp() {
          kill();
          await killDaemons(marker);
          reserved?.release();
        },
        listProcesses: async () => listProcesses(),
        refusedHosts: () => [],
      };
    },
  };
}

/** A daemon leaves its process group, but keeps its environment. */
async function killDaemons(marker: string): Promise<void> {
  for (let round = 0; round < MAX_KILL_ROUNDS; round++) {
    const left = await findMarkedProcesses(marker);
    if (left.length === 0) return;
    for (const pid of left) sendSignal(pid, "SIGKILL");
    await delay(10);
  }
}

async function findMarkedProcesses(marker: string): Promise<number[]> {
  const entries = await readdir("/proc").catch(() => []);
  const found = [];
  for (const pid of entries.filter((entry) => /^\d+$/.test(entry))) {
    const environment = await readFile(`/proc/${pid}/environ`).catch(() => undefined);
    if (environment?.includes(marker)) found.push(Number(pid));
  }
  return found;
}
