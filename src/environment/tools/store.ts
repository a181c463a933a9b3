import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { ANY_VERSION } from "../../config/schema/environment.ts";
import type { EnvVars, Sandbox } from "../../sandbox/contract.ts";
import type { MissingTool, Tool, ToolStore } from "../contract.ts";
import { provideBrowser } from "./browser.ts";
import { describeNoPackage, describeNoSuchVersion, NOT_A_VERSION, STORE_FULL, ToolError } from "./causes.ts";
import { chooseFitting, chooseNearest, fits, isAlias, isVersion, resolveAlias } from "./choose.ts";
import { StoreFolder } from "./folder.ts";
import { getInstaller, openInstalls } from "./install.ts";
import { openMachine } from "./machine.ts";
import type { Name } from "./recipe.ts";
import { RECIPES } from "./recipes.ts";
import type { ToolStoreSettings } from "./settings.ts";

export type { ToolStoreSettings };

/** Starts no process and writes nothing until a tool is asked for. */
export function openToolStore(settings: ToolStoreSettings, sandbox: Sandbox, hostEnv: EnvVars): ToolStore {
  const folder = new StoreFolder(settings.folder);
  const machine = openMachine(sandbox, hostEnv, folder);
  const installs = openInstalls(settings, folder, sandbox, hostEnv);

  async function useInstalled(name: Name, version: string): Promise<Tool | undefined> {
    const entry = folder.getEntry(name, version);
    if (!(await folder.markUsed(entry))) return undefined;
    const { programs, env } = RECIPES[name];
    const path = join(entry, "bin");
    const program = await realpath(join(path, programs[0]));
    const hasCompiler = await sandbox.hasProgram("cc");
    return {
      version,
      path: [path],
      folders: [entry],
      env: env?.({ version, program, isInstalled: true, hasCompiler }) ?? {},
      async keep() {
        await folder.markUsed(entry);
      },
    };
  }

  /** What needs no download. */
  async function findPresent(name: Name, signal: AbortSignal) {
    const own = await machine.list(name, signal);
    const stored = await folder.listVersions(name);
    async function use(version: string | undefined): Promise<Tool | undefined> {
      const found = own.find((one) => one.version === version);
      return found
        ? machine.use(name, found)
        : version === undefined
          ? undefined
          : useInstalled(name, version);
    }
    return {
      versions: [...own.map(({ version }) => version), ...stored],
      use,
      useFitting: (range: string) =>
        use(
          own.find(({ version }) => fits(version, range))?.version ??
            // Whether a project that names no Java gets Java 8 must not depend on what others have asked for.
            chooseFitting(
              range === ANY_VERSION ? (RECIPES[name].usual ?? range) : range,
              stored,
              RECIPES[name],
              new Date(),
            ),
        ),
    };
  }

  async function provide(name: Name, wanted: string, signal: AbortSignal): Promise<Tool | MissingTool> {
    signal.throwIfAborted();
    if (!isVersion(wanted)) return NOT_A_VERSION;
    const any = wanted === ANY_VERSION ? await machine.findAny(name, signal) : undefined;
    if (any) return any;
    const present = await findPresent(name, signal);
    const fitting = isAlias(wanted) ? undefined : await present.useFitting(wanted);
    if (fitting) return fitting;

    const recipe = RECIPES[name];
    const { registry } = getInstaller(name);
    const list = await installs.list(name, signal);
    const offered = Object.keys(list.packages);
    const all = [...present.versions, ...offered];
    const range = isAlias(wanted) ? (resolveAlias(wanted, all, recipe, new Date()) ?? ANY_VERSION) : wanted;
    const exact = chooseFitting(range, offered, recipe, new Date());
    const version = exact ?? chooseNearest(range, all, recipe);

    // Without the installer's list, nobody knows which release an alias means.
    const isGuess = isAlias(wanted) && offered.length === 0;
    const withCause = (tool: Tool, mismatch: string) =>
      fits(tool.version, range) && !isGuess ? tool : { ...tool, mismatch };
    const notOffered = list.failure?.reason ?? describeNoSuchVersion(registry);
    const ready = (await present.useFitting(range)) ?? (await present.use(version));
    if (ready) return withCause(ready, notOffered);

    let failure = list.failure ?? describeNoPackage(registry);
    const packageName = version && list.packages[version];
    if (version && packageName && !list.failure) {
      // Another process can have evicted it at once only if the store is far too small.
      failure = (await installs.install(name, version, packageName, signal)) ?? STORE_FULL;
      const installed = await useInstalled(name, version);
      if (installed) return withCause(installed, notOffered);
    }

    // corepack downloads the version that the project names, in the sandbox.
    if (await machine.hasCorepackShim(name)) {
      const tool = { version: ANY_VERSION, path: [], folders: [], env: {} };
      return wanted === ANY_VERSION ? tool : { ...tool, version: "from corepack", mismatch: failure.reason };
    }
    const nearest = await present.use(chooseNearest(range, present.versions, recipe));
    return nearest ? withCause(nearest, failure.reason) : failure;
  }

  return {
    templateFolder: folder.templates,
    provide: (name, wanted, signal) =>
      (name === "chromium" ? provideBrowser(sandbox, folder) : provide(name, wanted, signal)).catch(
        (error: unknown) => {
          if (error instanceof ToolError) return error.missing;
          throw error;
        },
      ),
  };
}
