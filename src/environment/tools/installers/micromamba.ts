import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { tryOrUndefined } from "../../../text/errors.ts";
import type { CondaSource } from "../recipe.ts";
import { INSTALL, type Installer, type InstallerContext, LIST, runInstaller } from "./run.ts";

const CHANNEL = ["--override-channels", "--channel", "conda-forge"];

const logSchema = z.object({ log_history: z.array(z.object({ level: z.string(), message: z.string() })) });

export const MICROMAMBA: Installer = {
  program: "micromamba",
  registry: "conda-forge",
  settings: /^(CONDA|MAMBA)(RC$|_)/,
  getVariables: (cache) => ({
    MAMBA_ROOT_PREFIX: join(cache, "mamba"),
    CONDA_PKGS_DIRS: join(cache, "mamba/pkgs"),
    XDG_CACHE_HOME: cache,
    // As a variable, since a version that does not know it would refuse it as an option.
    MAMBA_SKIP_RUN_LINK_SCRIPTS: "true",
  }),
  readErrors: (stdout) =>
    (tryOrUndefined(() => logSchema.parse(JSON.parse(stdout)).log_history) ?? [])
      .map(({ level, message }) => `${level} libmamba ${message}`)
      .join("\n"),
  cause: /^(?:critical|error) +libmamba +(?:Multiple errors occurred:\s+)?(.+)/m,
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
  const options = [
    "--yes",
    "--no-always-softlink",
    "--prefix",
    prefix,
    ...CHANNEL,
    ...(source.alone ? ["--no-deps"] : []),
  ];
  const packages = join(context.cache, "mamba/pkgs");
  await removePackages(packages);
  try {
    await runInstaller(MICROMAMBA, ["create", ...options, ...specs], INSTALL, context);
  } finally {
    await removePackages(packages);
  }
  // More than half of Rust is its manual.
  await rm(join(prefix, "share/doc"), { recursive: true, force: true });
  await source.adapt?.(prefix);
  return join(prefix, "bin");
}

/** A prefix does not need them, and a crash can leave one half unpacked. The channel's index stays. */
async function removePackages(folder: string): Promise<void> {
  for (const name of await readdir(folder).catch(() => []))
    if (name !== "cache") await rm(join(folder, name), { recursive: true, force: true });
}
