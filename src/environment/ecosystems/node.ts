import { posix } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { type Ecosystem, type Files, isShellSafe, type Project } from "../project.ts";

const MAX_FOLDERS = 200;
const NPM_PLACEHOLDER = /^echo \W?Error: no test specified\W?( *&& *exit 1)?$/;

/** Scripts that an install runs. */
export const INSTALL_SCRIPTS = /^((pre|post)?(install|prepare|dependencies)|prepublish|pnpm:devPreinstall)$/;

const table = z.record(z.string(), z.unknown()).catch({});
const manifestSchema = z.object({
  name: z.string().catch(""),
  packageManager: z.string().catch(""),
  scripts: z.looseObject({ test: z.string().trim().catch("") }).catch({ test: "" }),
  dependencies: table,
  devDependencies: table,
  optionalDependencies: table,
  peerDependencies: table,
  workspaces: z.unknown().optional(),
});
type Manifest = z.output<typeof manifestSchema>;

const patternsSchema = z
  .union([z.array(z.string()), z.object({ packages: z.array(z.string()) }).transform((it) => it.packages)])
  .catch([]);

function tryParse<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

async function readManifest(folder: string, files: Files): Promise<Manifest | undefined> {
  const text = await files.read(posix.join(folder, "package.json"));
  return tryParse(() => manifestSchema.parse(JSON.parse(text?.replace(/^\uFEFF/, "") ?? "")));
}

const hasTests = ({ scripts }: Manifest) => scripts.test !== "" && !NPM_PLACEHOLDER.test(scripts.test);

/** `**` is followed for two levels. */
async function listFolders(pattern: string, files: Files): Promise<string[]> {
  let folders = [""];
  for (const step of pattern.split("/").filter((part) => part !== "" && part !== ".")) {
    const fits = new RegExp(`^${step.replaceAll(/[^\w*]/g, "\\$&").replaceAll(/\*+/g, ".*")}$`);
    const inside = async (parents: string[]) => {
      const found = [];
      for (const parent of parents.slice(0, MAX_FOLDERS)) {
        const names = step.includes("*") ? await files.list(parent) : [step];
        found.push(...names.filter((name) => fits.test(name)).map((name) => posix.join(parent, name)));
      }
      return found;
    };
    folders = await inside(folders);
    if (step === "**") folders.push(...(await inside(folders)));
  }
  return folders.slice(0, MAX_FOLDERS);
}

/** The names of the workspace's packages that have tests. Running none would pass, and prove nothing. */
async function* findTestedPackages(declared: unknown, files: Files): AsyncGenerator<string> {
  const patterns = patternsSchema.parse(declared);
  const seen = new Set([""]);
  for (const pattern of patterns.filter((one) => one.startsWith("!")))
    for (const folder of await listFolders(pattern.slice(1), files)) seen.add(folder);
  for (const pattern of patterns.filter((one) => !one.startsWith("!"))) {
    for (const folder of await listFolders(pattern, files)) {
      const manifest = seen.has(folder) ? undefined : await readManifest(folder, files);
      seen.add(folder);
      if (manifest && hasTests(manifest)) yield manifest.name;
    }
  }
}

type PackageManager = (manifest: Manifest, top: Set<string>, files: Files) => Promise<Project>;

const npm: PackageManager = async (manifest, top, files) => {
  const { dependencies, devDependencies, optionalDependencies, peerDependencies, workspaces } = manifest;
  const needs = [dependencies, devDependencies, optionalDependencies, peerDependencies].flatMap(Object.keys);
  const install = hasNpmLock(top) ? "npm ci" : "npm install --no-package-lock";
  const builds = Object.keys(manifest.scripts).some((name) => INSTALL_SCRIPTS.test(name));
  const ofMembers = async () =>
    (await findTestedPackages(workspaces, files).next()).done ? [] : ["npm test --workspaces --if-present"];
  return {
    tool: "npm",
    setup: workspaces || builds || needs.length > 0 ? install : undefined,
    verify: hasTests(manifest) ? ["npm test"] : await ofMembers(),
  };
};

const pnpm: PackageManager = async (manifest, top, files) => {
  async function recursive(): Promise<string[]> {
    const text = await files.read("pnpm-workspace.yaml");
    const declared = tryParse((): unknown => parse(text ?? "", { logLevel: "error" }));
    return (await findTestedPackages(declared, files).next()).done ? [] : ["pnpm --recursive test"];
  }
  return {
    tool: "pnpm",
    setup: `pnpm install --${top.has("pnpm-lock.yaml") ? "" : "no-"}frozen-lockfile`,
    verify: hasTests(manifest) ? ["pnpm test"] : await recursive(),
  };
};

const yarn: PackageManager = async (manifest, top, files) => {
  const major = /^yarn@(\d+)/.exec(manifest.packageManager)?.[1];
  const berry = major
    ? Number(major) > 1
    : top.has(".yarnrc.yml") || /^__metadata:/m.test((await files.read("yarn.lock")) ?? "");
  const [locked, unlocked] = berry ? ["immutable", "no-immutable"] : ["frozen-lockfile", "no-lockfile"];
  const verify = hasTests(manifest) ? ["yarn test"] : [];
  // No command runs a script in the workspaces that have it in every version of Yarn.
  if (verify.length === 0)
    for await (const name of findTestedPackages(manifest.workspaces, files))
      if (isShellSafe(name)) verify.push(`yarn workspace ${name} test`);
  return {
    tool: "yarn",
    setup: `yarn install --${top.has("yarn.lock") ? locked : unlocked}`,
    verify,
  };
};

const hasNpmLock = (top: Set<string>) => top.has("package-lock.json") || top.has("npm-shrinkwrap.json");

function choosePackageManager({ packageManager }: Manifest, top: Set<string>): PackageManager | undefined {
  const named = Object.entries({ npm, pnpm, yarn }).find(([name]) => packageManager.startsWith(`${name}@`));
  if (named) return named[1];
  if (packageManager.startsWith("bun@")) return undefined;
  if (hasNpmLock(top)) return npm;
  if (top.has("pnpm-lock.yaml") || top.has("pnpm-workspace.yaml")) return pnpm;
  if (top.has("yarn.lock") || top.has(".yarnrc.yml")) return yarn;
  return top.has("bun.lock") || top.has("bun.lockb") ? undefined : npm;
}

export const node: Ecosystem = async (top, files) => {
  // A pnpm workspace needs no package at its top.
  const bare = top.has("pnpm-workspace.yaml") ? manifestSchema.parse({}) : undefined;
  const manifest = top.has("package.json") ? await readManifest("", files) : bare;
  const project = manifest && (await choosePackageManager(manifest, top)?.(manifest, top, files));
  return project && { ...project, hasOwnScripts: true };
};
