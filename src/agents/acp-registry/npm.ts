import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { ALLOW_ALL_INSTALLS } from "../../sandbox/npx.ts";
import { ConfigError } from "../../text/errors.ts";
import { type InstallTarget, isInstalledFile, runStep } from "./install-target.ts";

/** A name and an exact version: no path, URL, alias, range or option. */
const PINNED = /^((?:@[a-z\d][\w.-]*\/)?[a-z\d][\w.-]*)(?:@(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?))?$/i;
const manifestSchema = z.object({
  bin: z.union([z.string(), z.record(z.string().regex(/^\w[\w.-]*$/), z.string())]),
});

/** npm runs in the sandbox, because even with `--ignore-scripts` it builds a dependency from git. */
export async function installFromNpm(target: InstallTarget, wanted: string, listedVersion: string) {
  const [, name, version = listedVersion] = PINNED.exec(wanted) ?? [];
  if (!name || !PINNED.test(`${name}@${version}`)) {
    throw new ConfigError(`The registry names \`${wanted}\`, which is not one version of an npm package.`);
  }
  await writeFile(join(target.folder, "package.json"), '{ "private": true }\n');
  const scripts = target.sandbox.confined ? ALLOW_ALL_INSTALLS : ["--ignore-scripts"];
  const quiet = ["--no-audit", "--no-fund", "--loglevel=error"];
  await runStep(target, `Installing ${name}@${version} with npm`, {
    command: ["npm", "install", "--save-exact", ...quiet, ...scripts, "--", `${name}@${version}`],
    network: true,
  });

  const modules = join(target.folder, "node_modules");
  const program = await readProgramName(target, modules, name);
  if (!program) throw new ConfigError(`${name}@${version} does not say which program to run.`);
  return join(modules, ".bin", program);
}

/** Chooses as npx does: the program with the package's name, or else the only one. */
async function readProgramName(target: InstallTarget, modules: string, name: string) {
  const manifest = join(modules, name, "package.json");
  const packageName = name.replace(/^@.*\//, "");
  if (!(await isInstalledFile(target, manifest))) return undefined;
  try {
    const { bin } = manifestSchema.parse(JSON.parse(await readFile(manifest, "utf8")));
    if (typeof bin === "string" || Object.hasOwn(bin, packageName)) return packageName;
    return new Set(Object.values(bin)).size === 1 ? Object.keys(bin)[0] : undefined;
  } catch {
    return undefined;
  }
}
