import { posix } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { tryOrUndefined } from "../../text/errors.ts";
import { INSTALL_SCRIPTS } from "../../config/schema/commands.ts";
import { type Ecosystem, type Files, isShellSafe, type Project } from "../project.ts";

const MAX_FOLDERS = 200;
const NPM_PLACEHOLDER = /^echo \W?Error: no test specified\W?( *&& *exit 1)?$/;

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

async function readManifest(folder: string, files: Files): Promise<Manifest | undefined> {
  const text = await files.read(posix.join(folder, "package.json"));
  return tryOrUndefined(() => manifestSchema.parse(JSON.parse(text ?? "")));
}

const hasTests = ({ scripts }: Manifest) => scripts.test !== "" && !NPM_PLACEHOLDER.test(scripts.test);

/** `**` is followed for two levels. */
async function listFolders(pattern: string, files: Files): Promise<string[]> {
  let folders = [""];
  for (const step of pattern.split("/").filter((part) => part !== "" && part !== ".")) {
    const matcher = new RegExp(`^${step.replaceAll(/[^\w*]/g, "\\$&").replaceAll(/\*+/g, ".*")}$`);
    const listChildren = async (parents: string[]) => {
      const found = [];
      for (const parent of parents.slice(0, MAX_FOLDERS)) {
        const names = step.includes("*") ? await files.list(parent) : [step];
        found.push(...names.filter((name) => matcher.test(name)).map((name) => posix.join(parent, name)));
      }
      return found;
    };
    folders = await listChildren(folders);
    if (step === "**") folders.push(...(await listChildren(folders)));
  }
  return folders.slice(0, MAX_FOLDERS);
}

/**
 * Yields the names of the workspace's packages that have tests. With none, a test command would pass and prove nothing.
 */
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

type PackageManager = (manifest: Manifest, root: Set<string>, files: Files) => Promise<Project>;

const npm: PackageManager = async (manifest, root, files) => {
  const { dependencies, devDependencies, optionalDependencies, peerDependencies, workspaces } = manifest;
  const required = { ...dependencies, ...devDependencies, ...optionalDependencies, ...peerDependencies };
  const install = hasNpmLock(root) ? "npm ci" : "npm install --no-package-lock";
  const builds = Object.keys(manifest.scripts).some((name) => INSTALL_SCRIPTS.test(name));
  const workspaceTests = async () =>
    (await findTestedPackages(workspaces, files).next()).done ? [] : ["npm test --workspaces --if-present"];
  return {
    tool: "npm",
    setup: workspaces || builds || Object.keys(required).length > 0 ? install : undefined,
    verify: hasTests(manifest) ? ["npm test"] : await workspaceTests(),
  };
};

const pnpm: PackageManager = async (manifest, root, files) => {
  async function recursive(): Promise<string[]> {
    const text = await files.read("pnpm-workspace.yaml");
    const declared = tryOrUndefined((): unknown => parse(text ?? "", { logLevel: "error" }));
    return (await findTestedPackages(declared, files).next()).done ? [] : ["pnpm --recursive test"];
  }
  return {
    tool: "pnpm",
    setup: `pnpm install --${root.has("pnpm-lock.yaml") ? "" : "no-"}frozen-lockfile`,
    verify: hasTests(manifest) ? ["pnpm test"] : await recursive(),
  };
};

const yarn: PackageManager = async (manifest, root, files) => {
  const major = /^yarn@(\d+)/.exec(manifest.packageManager)?.[1];
  const isModern = major
    ? Number(major) > 1
    : root.has(".yarnrc.yml") || /^__metadata:/m.test((await files.read("yarn.lock")) ?? "");
  const [locked, unlocked] = isModern ? ["immutable", "no-immutable"] : ["frozen-lockfile", "no-lockfile"];
  const verify = hasTests(manifest) ? ["yarn test"] : [];
  // No command works in every version of Yarn to run a script in all workspaces that have it.
  if (verify.length === 0)
    for await (const name of findTestedPackages(manifest.workspaces, files))
      if (isShellSafe(name)) verify.push(`yarn workspace ${name} test`);
  return {
    tool: "yarn",
    setup: `yarn install --${root.has("yarn.lock") ? locked : unlocked}`,
    verify,
  };
};

const hasNpmLock = (root: Set<string>) => root.has("package-lock.json") || root.has("npm-shrinkwrap.json");

function choosePackageManager({ packageManager }: Manifest, root: Set<string>): PackageManager | undefined {
  const named = Object.entries({ npm, pnpm, yarn }).find(([name]) => packageManager.startsWith(`${name}@`));
  if (named) return named[1];
  if (packageManager.startsWith("bun@")) return undefined;
  if (hasNpmLock(root)) return npm;
  if (root.has("pnpm-lock.yaml") || root.has("pnpm-workspace.yaml")) return pnpm;
  if (root.has("yarn.lock") || root.has(".yarnrc.yml")) return yarn;
  return root.has("bun.lock") || root.has("bun.lockb") ? undefined : npm;
}

export const node: Ecosystem = async (root, files) => {
  // A pnpm workspace needs no package at its top.
  const empty = root.has("pnpm-workspace.yaml") ? manifestSchema.parse({}) : undefined;
  const manifest = root.has("package.json") ? await readManifest("", files) : empty;
  const project = manifest && (await choosePackageManager(manifest, root)?.(manifest, root, files));
  return project && { ...project, isNode: true };
};
