// The programs that this machine has by itself.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { ANY_VERSION } from "../../config/schema/environment.ts";
import type { EnvVars, Sandbox } from "../../sandbox/contract.ts";
import { findProgram } from "../../sandbox/program.ts";
import { buildSearchPath } from "../../sandbox/variables.ts";
import { errorCode } from "../../text/errors.ts";
import type { Tool } from "../contract.ts";
import { describeUnusableStore, ToolError } from "./causes.ts";
import type { StoreFolder } from "./folder.ts";
import { linkPrograms } from "./links.ts";
import { type Found, probeVersions } from "./probe.ts";
import type { Name } from "./recipe.ts";
import { RECIPES } from "./recipes.ts";
import { SharedWork } from "./shared-work.ts";

/** After this, an upgrade of the system's packages is noticed. */
const REMEMBER_MS = 60 * 60_000;

const resolveLinks = (path: string) => realpath(path).catch(() => path);

/** A shim picks a version by the project's files, so what it says in an empty folder holds nowhere else. */
async function findShim(program: string): Promise<"corepack" | "other" | undefined> {
  const real = await resolveLinks(program);
  if (real.includes("/corepack/")) return "corepack";
  const isRustup = basename(program) === "cargo" && existsSync(join(dirname(real), "rustup"));
  return isRustup || basename(dirname(program)) === "shims" ? "other" : undefined;
}

export function openMachine(sandbox: Sandbox, hostEnv: EnvVars, folder: StoreFolder) {
  const probes = new SharedWork<{ found: Found[]; isComplete: boolean }>(({ isComplete }) =>
    isComplete ? REMEMBER_MS : 0,
  );

  async function findOnPath(name: Name) {
    const [main] = RECIPES[name].programs;
    if (!(await sandbox.hasProgram(main))) return undefined;
    const program = await findProgram(main, buildSearchPath(hostEnv, []).join(":"));
    return { program, shim: program && (await findShim(program)) };
  }

  async function probe(name: Name, signal: AbortSignal): Promise<Found[]> {
    const recipe = RECIPES[name];
    const { programs, folders, standIns } = recipe;
    if (!folders && !standIns && !(await sandbox.hasProgram(programs[0]))) return [];
    const { found } = await probes.get(name, signal, async (shared) => {
      const result = await probeVersions(sandbox, recipe, shared);
      return { found: result.found, isComplete: result.ending.kind === "exit" };
    });
    return found;
  }

  async function describe(name: Name, program?: string, version?: string): Promise<Tool> {
    const place = { version, program: program && (await resolveLinks(program)) };
    const env = RECIPES[name].env?.({ ...place, isInstalled: false, hasCompiler: false }) ?? {};
    return { version: version ?? ANY_VERSION, path: [], folders: [], env };
  }

  async function link(name: Name, program: string): Promise<Pick<Tool, "path" | "folders">> {
    const id = createHash("sha256").update(dirname(program)).digest("hex").slice(0, 12);
    const links = join(folder.links, `${name}-${id}`);
    try {
      await folder.create();
      await linkPrograms(RECIPES[name], dirname(program), links);
      // An operator may have linked only some of its programs to PATH.
      await linkPrograms(RECIPES[name], dirname(await resolveLinks(program)), links);
    } catch (error) {
      throw new ToolError(describeUnusableStore(errorCode(error) ?? "unknown error"));
    }
    return { path: [links], folders: [links] };
  }

  /** Whether a program on PATH goes by all its usual names. Debian has `python3`, but no `python`. */
  async function hasAllNames(name: Name): Promise<boolean> {
    const names = Object.keys(RECIPES[name].standIns ?? {});
    return (await Promise.all(names.map(sandbox.hasProgram))).every(Boolean);
  }

  return {
    /** The program on PATH, whatever its version. Only a shim costs a launch, since it may lead nowhere. */
    async findAny(name: Name, signal: AbortSignal): Promise<Tool | undefined> {
      const own = RECIPES[name].isServer ? undefined : await findOnPath(name);
      if (!own || own.shim === "corepack") return undefined;
      if (own.shim) {
        const works = (await probe(name, signal)).some(({ isOnPath }) => isOnPath);
        return works ? describe(name) : undefined;
      }
      const tool = await describe(name);
      return !own.program || (await hasAllNames(name))
        ? tool
        : { ...tool, ...(await link(name, own.program)) };
    },

    hasCorepackShim: async (name: Name) => (await findOnPath(name))?.shim === "corepack",

    /** Every copy that is no shim. The one that PATH leads to comes first. */
    async list(name: Name, signal: AbortSignal): Promise<Found[]> {
      const found = await probe(name, signal);
      const [first] = found;
      if (!first?.isOnPath || !(await findShim(first.program))) return found;
      const others = found.filter(({ isOnPath }) => !isOnPath);
      return [...others.filter(({ version }) => version === first.version), ...others];
    },

    async use(name: Name, { program, version, isOnPath }: Found): Promise<Tool> {
      // An installed Node brings an npm, which would come before this one.
      const isInPlace = isOnPath && !RECIPES[name].isServer && name !== "npm" && (await hasAllNames(name));
      return { ...(await describe(name, program, version)), ...(!isInPlace && (await link(name, program))) };
    },
  };
}
