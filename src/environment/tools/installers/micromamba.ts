import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import type { CondaSource } from "../recipe.ts";
import { INSTALL, type Installer, type InstallerContext, LIST, runInstaller } from "./run.ts";

const CHANNEL = ["--override-channels", "--channel", "conda-forge"];

export const MICROMAMBA: Installer = {
  program: "micromamba",
  registry: "conda-forge",
  settings: /^(CONDA|MAMBA)(RC$|_)/,
  getVariables: (cache) => ({
    MAMBA_ROOT_PREFIX: join(cache, "mamba"),
    CONDA_PKGS_DIRS: join(cache, "mamba/pkgs"),
    XDG_CACHE_HOME: cache,
    // As variables, since a version that does not know one of these would refuse it as an option.
    MAMBA_SKIP_RUN_LINK_SCRIPTS: "true",
    MAMBA_REGISTER_ENVS: "false",
    MAMBA_ALWAYS_SOFTLINK: "false",
  }),
  findCause: (log) => /^(?:critical|error) +libmamba +(.+)/m.exec(log)?.[1],
};

const searchSchema = z.object({
  result: z.object({ pkgs: z.array(z.object({ name: z.string(), version: z.string() })) }),
});

/** The releases that all of the packages have. */
export async function listCondaVersions(
  { packages }: CondaSource,
  context: InstallerContext,
): Promise<string[]> {
  const output = await runInstaller(MICROMAMBA, ["search", "--json", ...CHANNEL, ...packages], LIST, context);
  const { pkgs } = searchSchema.parse(JSON.parse(output)).result;
  const builds = new Set(pkgs.map(({ name, version }) => `${name} ${version}`));
  return [...new Set(pkgs.map(({ version }) => version))].filter(
    (version) => /^\d+(\.\d+)*$/.test(version) && packages.every((name) => builds.has(`${name} ${version}`)),
  );
}

/** Returns the folder of its programs, and of its dependencies' programs. */
export async function installConda(
  source: CondaSource,
  version: string,
  prefix: string,
  context: InstallerContext,
): Promise<string> {
  const specs = [...source.packages.map((name) => `${name}==${version}`), ...(source.with ?? [])];
  const options = ["--yes", "--prefix", prefix, ...CHANNEL, ...(source.alone ? ["--no-deps"] : [])];
  try {
    await runInstaller(MICROMAMBA, ["create", ...options, ...specs], INSTALL, context);
  } finally {
    await removePackages(join(context.cache, "mamba/pkgs"));
  }
  return join(prefix, "bin");
}

/** A prefix does not need them, and a crash can leave one half unpacked. The channel's index stays. */
async function removePackages(folder: string): Promise<void> {
  for (const name of await readdir(folder).catch(() => []))
    if (name !== "cache") await rm(join(folder, name), { recursive: true, force: true });
}
