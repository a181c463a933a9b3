import { existsSync } from "node:fs";
import { mkdir, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import semver from "semver";
import { z } from "zod";
import type { NpmSource } from "../recipe.ts";
import { INSTALL, type Installer, type InstallerContext, LIST, runInstaller } from "./run.ts";

export const NPM: Installer = {
  program: "npm",
  registry: "npm",
  settings:
    /^(NPM_TOKEN|npm_config_(.*registry|prefix|\/\/.*|(user|global)config|.*proxy|ca|cafile|strict.ssl|fetch.*|offline))$/i,
  getVariables: (cache) => ({
    npm_config_cache: join(cache, "npm"),
    npm_config_update_notifier: "false",
    // From Node 22 on, npm would leave its compile cache in the temporary folder.
    NODE_DISABLE_COMPILE_CACHE: "1",
  }),
  cause: /^npm (?:error|ERR!) (?!code|syscall|errno)(.+)/m,
};

/** npm prints a list of one without its brackets. */
const versionsSchema = z.union([z.array(z.string()), z.string().transform((one) => [one])]);

/**
 * Makes `folder` a project, so that npm takes none of the folders above for one. `--prefix` would do that too, but it
 * also hides the operator's global settings.
 */
async function runNpm(args: string[], task: typeof LIST, folder: string, context: InstallerContext) {
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "package.json"), "{}");
  return runInstaller(NPM, [...args, "--workspaces=false", "--global=false"], task, context, folder);
}

/** Maps each version to the package that has it. */
export async function listNpmVersions({ packages }: NpmSource, context: InstallerContext) {
  const found: Record<string, string> = {};
  for (const name of packages) {
    const args = ["view", "--json", name, "versions"];
    const versions = versionsSchema.parse(JSON.parse(await runNpm(args, LIST, context.cache, context)));
    for (const version of versions) if (semver.valid(version) === version) found[version] ??= name;
  }
  return found;
}

/** Returns the folder of its programs. */
export async function installNpm(
  { native }: NpmSource,
  spec: string,
  prefix: string,
  context: InstallerContext,
): Promise<string> {
  const options = [
    ["--location=project", "--include=optional", "--bin-links"],
    ["--ignore-scripts", "--engine-strict=false", "--no-audit", "--no-fund", "--no-save"],
  ].flat();
  try {
    await runNpm(["install", ...options, spec], INSTALL, prefix, context);
  } finally {
    await rm(join(context.cache, "npm"), { recursive: true, force: true });
  }
  // It names the operator's mirror, whose address may hold a login.
  await rm(join(prefix, "node_modules/.package-lock.json"), { force: true });
  const programs = join(prefix, "node_modules/.bin");
  if (native) await linkNativeProgram(native, join(prefix, "node_modules", native.scope), programs);
  return programs;
}

/** Does what the install script is for. npm has already chosen the packages for this system and processor. */
async function linkNativeProgram(native: Required<NpmSource>["native"], scope: string, programs: string) {
  const builds = (await readdir(scope).catch(() => [])).filter((name) =>
    existsSync(join(scope, name, native.file)),
  );
  // Some versions do not say which C library a build needs, and some have a "baseline" build for any processor.
  const rank = (name: string) => (name.includes("musl") ? 2 : name.includes("baseline") ? 0 : 1);
  const [build, ...unused] = builds.toSorted((one, other) => rank(one) - rank(other));
  if (!build) return;
  for (const name of unused) await rm(join(scope, name), { recursive: true });
  await mkdir(programs, { recursive: true });
  for (const alias of native.aliases) {
    await rm(join(programs, alias), { force: true });
    await symlink(join(scope, build, native.file), join(programs, alias));
  }
}
