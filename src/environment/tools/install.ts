import { existsSync } from "node:fs";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import type { EnvVars, Sandbox } from "../../sandbox/contract.ts";
import { errorCode, errorMessage, tryOrUndefined } from "../../text/errors.ts";
import type { MissingTool } from "../contract.ts";
import {
  describeFailure,
  describeUnusableStore,
  hideLogins,
  INSTALLS_OFF,
  INTERRUPTED,
  STORE_FULL,
  ToolError,
} from "./causes.ts";
import { measure, remove, type StoreFolder } from "./folder.ts";
import { installConda, listCondaVersions, MICROMAMBA } from "./installers/micromamba.ts";
import { installNpm, listNpmVersions, NPM } from "./installers/npm.ts";
import type { InstallerContext } from "./installers/run.ts";
import { linkPrograms } from "./links.ts";
import { withLock } from "./lock.ts";
import { probeVersions } from "./probe.ts";
import type { Name } from "./recipe.ts";
import { RECIPES } from "./recipes.ts";
import { getInUseSince, type ToolStoreSettings } from "./settings.ts";
import { SharedWork } from "./shared-work.ts";

const LIST_AGE_MS = 6 * 60 * 60_000;
const REMEMBER_FAILURE_MS = 5 * 60_000;

/** Maps each version that the installer has to the package that has it. */
const listSchema = z.object({ at: z.number(), packages: z.record(z.string(), z.string()) });
type VersionList = z.output<typeof listSchema>;

export const getInstaller = (name: Name) => (RECIPES[name].source.installer === "npm" ? NPM : MICROMAMBA);

export function openInstalls(
  settings: ToolStoreSettings,
  folder: StoreFolder,
  sandbox: Sandbox,
  hostEnv: EnvVars,
) {
  const failures = new SharedWork<{ failure?: MissingTool }>(({ failure }) =>
    failure ? REMEMBER_FAILURE_MS : 0,
  );
  const getListFile = (name: Name) => join(folder.lists, `${name}.json`);
  const makeRoom = (bytes: number) => folder.makeRoom(bytes, settings.maxBytes, getInUseSince(settings));

  async function cleanUp(): Promise<void> {
    await folder.removeUnfinished();
    // Also a lookup, or an install that failed, adds to the cache.
    if (!(await makeRoom(0))) await remove(folder.cache);
  }

  /** Does a task once for all who ask, under the store's lock. Returns why it failed, if it did. */
  async function attempt(
    key: string,
    signal: AbortSignal,
    task: (context: InstallerContext, isHeld: () => Promise<boolean>) => Promise<void>,
  ) {
    const { failure } = await failures.get(key, signal, async (shared) => {
      try {
        await folder.create();
        await withLock(folder.lock, shared, async (isHeld) => {
          await mkdir(folder.cache, { recursive: true });
          try {
            await task({ hostEnv, cache: folder.cache, signal: shared }, isHeld);
          } finally {
            if (await isHeld()) await cleanUp();
          }
        });
        return {};
      } catch (error) {
        shared.throwIfAborted();
        return { failure: await explain(key, error) };
      }
    });
    return failure;
  }

  async function explain(key: string, error: unknown): Promise<MissingTool> {
    const log = error instanceof ToolError ? error.log : errorMessage(error);
    if (log)
      await writeFile(folder.failureLog, `${key}\n${hideLogins(log)}\n`, { mode: 0o600 }).catch(() => {});
    if (error instanceof ToolError) return error.missing;
    const code = errorCode(error);
    return code ? describeUnusableStore(code) : describeFailure("the installer's answer cannot be read", "");
  }

  async function readList(name: Name): Promise<VersionList | undefined> {
    const text = await readFile(getListFile(name), "utf8").catch(() => "");
    return tryOrUndefined(() => listSchema.parse(JSON.parse(text)));
  }

  async function fetchList(name: Name, context: InstallerContext): Promise<void> {
    const { source } = RECIPES[name];
    const packages =
      source.installer === "npm"
        ? await listNpmVersions(source, context)
        : Object.fromEntries(
            (await listCondaVersions(source, context)).map((one) => [one, source.packages[0]]),
          );
    const draft = `${getListFile(name)}.new`;
    await mkdir(folder.lists, { recursive: true });
    await writeFile(draft, JSON.stringify({ at: Date.now(), packages }));
    await rename(draft, getListFile(name));
  }

  async function fill(name: Name, version: string, packageName: string, context: InstallerContext) {
    const recipe = RECIPES[name];
    const { source, programs } = recipe;
    const entry = folder.getEntry(name, version);
    const [prefix, path] = [join(entry, "prefix"), join(entry, "bin")];
    await mkdir(dirname(prefix), { recursive: true });
    const installed =
      source.installer === "npm"
        ? await installNpm(source, `${packageName}@${version}`, prefix, context)
        : await installConda(source, version, prefix, context);
    await linkPrograms(recipe, installed, path);
    if (!existsSync(join(path, programs[0])))
      throw new ToolError(describeFailure(`its package has no ${programs[0]}`, ""), `${installed} lacks it.`);
    // Whether such a tool starts depends on the runtime that a repository chooses.
    if (recipe.runsOn) return;
    const { found, log } = await probeVersions(sandbox, recipe, context.signal, { folder: entry, path });
    if (found.length === 0)
      throw new ToolError(
        describeFailure("the installed program does not start", log.split("\n")[0] ?? ""),
        log,
      );
  }

  return {
    /** What the installer has. With `failure`, it is an older list, or empty. */
    async list(
      name: Name,
      signal: AbortSignal,
    ): Promise<Pick<VersionList, "packages"> & { failure?: MissingTool }> {
      if (!settings.install) return { packages: {}, failure: INSTALLS_OFF };
      const isFresh = (list?: VersionList) => list && Math.abs(Date.now() - list.at) < LIST_AGE_MS;
      const known = await readList(name);
      if (known && isFresh(known)) return known;
      const failure = await attempt(`the versions of ${name}`, signal, async (context) => {
        if (!isFresh(await readList(name))) await fetchList(name, context);
      });
      return { packages: (await readList(name))?.packages ?? {}, failure };
    },

    /** `version` and `packageName` come from `list`. Returns why it failed, if it did. */
    install: (name: Name, version: string, packageName: string, signal: AbortSignal) =>
      attempt(`${name} ${version}`, signal, async (context, isHeld) => {
        const entry = folder.getEntry(name, version);
        if (await folder.markUsed(entry)) return;
        await folder.removeUnfinished();
        // Its size is known only afterwards, but a store that is full already is not worth a download.
        if (!(await makeRoom(1))) throw new ToolError(STORE_FULL);
        settings.onInstall?.(`${name} ${version}`);
        await fill(name, version, packageName, context);
        const bytes = await measure(entry);
        // The next holder removes what is unfinished, so a part of it may be gone.
        if (!(await isHeld())) throw new ToolError(INTERRUPTED);
        if (!(await makeRoom(bytes))) throw new ToolError(STORE_FULL);
        await folder.markReady(entry, bytes);
      }),
  };
}
