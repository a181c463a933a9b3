import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import {
  type Backend,
  type Descriptors,
  type ProcessTree,
  sendSignal,
  throughShell,
  waitForExit,
} from "./backend.ts";
import { findBrowserVariables } from "./browser.ts";
import { listNamespaceProcesses, readStat } from "./caps/proc.ts";
import type { EnvVars, Launch, Mount, SandboxSettings } from "./contract.ts";
import {
  buildMountArguments,
  contains,
  findSystemPaths,
  findSecretSettings,
  isNeededInternally,
  USER_ID,
  writeEtcFiles,
} from "./file-system.ts";
import { findCondaInstallation } from "./installations.ts";
import { type Invocation, wrapWithBridge } from "./network/bridge.ts";
import { createNetworkOpener, type Network } from "./network/open.ts";
import { findPerl } from "./network/socket-activation.ts";
import { isNpx, startThroughNpx } from "./npx.ts";
import { getPackagedSettings } from "./packaged-settings.ts";
import { findPackageRoot, findProgram, pinInterpreter } from "./program.ts";
import { findToolchains, findToolchainVariables } from "./toolchains.ts";
import { buildBaseVariables, buildSearchPath, widenMount } from "./variables.ts";

const ISOLATION = [
  ["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"],
  ["--cap-drop", "ALL"],
  ["--uid", USER_ID, "--gid", USER_ID, "--hostname", "coppice"],
  ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"],
].flat();

export function openBubblewrap(bwrap: string, settings: SandboxSettings, hostEnv: EnvVars): Backend {
  const shared = [...findSystemPaths(), ...settings.mounts.map(widenMount)];
  const isShared = (path: string) => shared.some((folder) => contains(folder, path));
  const folders = buildSearchPath(hostEnv, settings.mounts);
  const tools = findToolchains(hostEnv, folders, isShared, settings.hidden);
  const hidden = [...settings.hidden, ...findSecretSettings(hostEnv), ...tools.hidden];
  const isVisible = (path: string) => isShared(path) || tools.paths.some((part) => contains(part, path));
  const withTools = new Set([...tools.links.keys(), ...tools.paths].map((part) => dirname(part)));
  const path = folders.filter((folder) => isVisible(folder) || withTools.has(folder));
  const toolVariables = { ...findToolchainVariables(hostEnv), ...findBrowserVariables(path, isVisible) };
  const internalPath = folders.filter(isShared);
  const perl = findPerl((file) => isShared(file) && !hidden.some((part) => contains(part, file)));
  const openNetwork = createNetworkOpener(settings.allow, hostEnv);

  async function findInside(name: string): Promise<string | undefined> {
    for (const file of path.map((folder) => join(folder, name))) {
      const isThere = (isVisible(file) || tools.links.has(file)) && (await findProgram(file));
      if (isThere && isVisible(await realpath(file))) return file;
    }
    return undefined;
  }

  async function locate({ command, mountProgram, path: first = [] }: Launch) {
    const [name = "", ...args] = command;
    const found = mountProgram && ((await findProgram(name, hostEnv.PATH)) ?? (await findInside(name)));
    if (!found) return { command, paths: [], hidden: [] };
    const real = await realpath(found);
    const file = isShared(real) && isShared(found) ? found : real;
    const start = first.length > 0 ? await pinInterpreter(file, findInside) : [file];
    const needed = isShared(real)
      ? { paths: [], hidden: [] }
      : (findCondaInstallation(real, hostEnv.HOME) ?? { paths: [], hidden: [] });
    const isCovered = isShared(real) || needed.paths.some((part) => contains(part, real));
    const paths = isCovered ? needed.paths : [...needed.paths, findPackageRoot(real)];
    return {
      command: isNpx(command) ? startThroughNpx([file, ...args], path, true) : [...start, ...args],
      paths,
      hidden: needed.hidden,
    };
  }

  async function prepare(launch: Launch, scratch: string, network: Network | undefined) {
    const { cwd, home } = launch.mounts;
    const program = await locate(launch);
    const services = Object.entries(launch.ports ?? {}).map(([port, source]) => ({
      source,
      port: Number(port),
      target: `/run/coppice/port-${port}.sock`,
    }));
    // Nothing is mounted inside a writable folder. A toolchain may have been removed since the sandbox was opened.
    const canMount = (part: string) =>
      !launch.internal && !contains(home.target, part) && !contains(cwd.target, part) && existsSync(part);
    const system = launch.internal ? shared.filter(isNeededInternally) : shared;
    const readOnly = [...new Set([...system, ...tools.paths.filter(canMount), ...program.paths])];
    const packaged = launch.internal ? undefined : getPackagedSettings();
    const mounts: Mount[] = [
      ...readOnly.map((source) => ({ source, target: source })),
      ...(launch.internal ? [] : writeEtcFiles(scratch, home.target)),
      ...(packaged?.mounts ?? []),
      ...services,
      ...(network?.mounts ?? []),
      home,
      cwd,
      ...launch.mounts.extra,
    ];
    const sockets = services.map(({ target, port }) => ({ path: target, port }));
    const env = {
      ...buildBaseVariables(
        [...(launch.path ?? []), ...(launch.internal ? internalPath : path)],
        home.target,
        "/tmp",
      ),
      ...(!launch.internal && toolVariables),
      ...(network?.env ?? launch.env),
    };
    const plan = { ...network?.bridge, sockets: [...sockets, ...(network?.bridge.sockets ?? [])] };
    const invocation = wrapWithBridge(
      {
        command: throughShell([...(network?.prefix ?? []), ...(launch.prefix ?? []), ...program.command]),
        env,
      },
      plan,
      perl,
    );
    const isFree = (link: string) => !mounts.some(({ target }) => overlaps(target.replace(/\/+$/, ""), link));
    const links = [
      ...[...tools.links].filter(([link]) => canMount(link)),
      ...new Map([...(packaged?.links ?? []), ...(network?.links ?? [])]),
    ]
      .filter(([link]) => isFree(link))
      .flatMap(([link, real]) => ["--symlink", real, link]);
    const masked = [...hidden, ...program.hidden];
    const layout = [...buildMountArguments(mounts, masked, scratch), ...links, "--remount-ro", "/"];
    return { invocation, options: [...ISOLATION, ...layout, "--chdir", cwd.target] };
  }

  return {
    confined: true,
    path,
    hasProgram: async (name) => (await findInside(name)) !== undefined,
    async spawn(launch, scratch, stdio, commandPrefix) {
      const network = launch.network ? await openNetwork(scratch, launch) : undefined;
      try {
        const { invocation, options } = await prepare(launch, scratch, network);
        return await spawnTree([...commandPrefix, bwrap], options, invocation, stdio, network);
      } catch (error) {
        network?.close();
        throw error;
      }
    },
  };
}

async function spawnTree(
  [program = "", ...prefixArgs]: string[],
  options: string[],
  { command, env }: Invocation,
  stdio: Descriptors,
  network: Network | undefined,
): Promise<ProcessTree> {
  const all = [...options, ...Object.entries(env).flatMap((variable) => ["--setenv", ...variable])];
  // NUL ends an argument, so a value that held one could add options of its own.
  if (all.some((option) => option.includes("\0"))) {
    throw new Error("A variable or a path for the sandbox holds a NUL character. Remove it.");
  }

  // The options are passed through a descriptor, because every user of the host can read a command line.
  const root = spawn(program, [...prefixArgs, "--args", "3", "--info-fd", "4", "--", ...command], {
    env: {},
    detached: true,
    stdio: [...stdio, "pipe", "pipe"],
  });
  const exit = waitForExit(root);
  await once(root, "spawn");
  const [, , , args, info] = root.stdio;
  if (!(args instanceof Writable && info instanceof Readable)) throw new Error("bwrap has no descriptors.");
  args.on("error", () => {}).end(all.map((option) => `${option}\0`).join(""));

  // When the first process of a pid namespace ends, the kernel ends all the others before it.
  const firstPid = text(info).then(
    (json) => /"child-pid":\s*(\d+)/.exec(json)?.[1],
    () => undefined,
  );
  return {
    root,
    exit,
    kill: () => void firstPid.then((pid) => (pid ? sendSignal(pid, "SIGKILL") : root.kill("SIGKILL"))),
    async cleanUp() {
      const pid = await firstPid;
      while (pid && isAlive(pid)) await delay(2);
      network?.close();
    },
    listProcesses: () => firstPid.then((pid) => (pid ? listNamespaceProcesses(pid) : undefined)),
    refusedHosts: () => network?.refusedHosts() ?? [],
  };
}

/** Compares text, which is much quicker than `contains`. It is called for each pair of a link and a mount. */
const overlaps = (one: string, other: string) =>
  `${one}/`.startsWith(`${other}/`) || other.startsWith(`${one}/`);

const isAlive = (pid: string) => /^[^ZX]/.test(readStat(pid).state ?? "");
