import { posix } from "node:path";
import { z } from "zod";
import { tryOrUndefined } from "../../text/errors.ts";
import type { Files, Project } from "../project.ts";
import { findMembers } from "./workspaces.ts";

const NPM_PLACEHOLDER = /^echo \W?Error: no test specified\W?( *&& *exit 1)?$/;

const table = z.record(z.string(), z.unknown()).catch({});
export const globsSchema = z
  .union([z.array(z.string()), z.object({ packages: z.array(z.string()) }).transform((it) => it.packages)])
  .catch([]);

export const manifestSchema = z.object({
  name: z.string().catch(""),
  packageManager: z.string().catch(""),
  scripts: z.record(z.string(), z.string().trim().catch("")).catch({}),
  dependencies: table,
  devDependencies: table,
  optionalDependencies: table,
  peerDependencies: table,
  workspaces: globsSchema,
});
export type Manifest = z.output<typeof manifestSchema>;

export type PackageManager = (manifest: Manifest, root: Set<string>, files: Files) => Promise<Project>;

export async function readManifest(folder: string, files: Files): Promise<Manifest | undefined> {
  const text = await files.read(posix.join(folder, "package.json"));
  return tryOrUndefined(() => manifestSchema.parse(JSON.parse(text ?? "")));
}

export const hasTests = ({ scripts: { test = "" } }: Manifest) => test !== "" && !NPM_PLACEHOLDER.test(test);

/** Yields the names of the workspace's packages that have tests. */
export async function* findTestedPackages({ workspaces }: Manifest, files: Files): AsyncGenerator<string> {
  for await (const folder of findMembers(workspaces, files)) {
    const manifest = await readManifest(folder, files);
    if (manifest && hasTests(manifest)) yield manifest.name;
  }
}

/** The package's own test script, or else those of its workspace. With neither, a command would prove nothing. */
export async function chooseTests(manifest: Manifest, files: Files, own: string, recursive: string) {
  if (hasTests(manifest)) return [own];
  return (await findTestedPackages(manifest, files).next()).done ? [] : [recursive];
}

const TEST_FILE = /[._](test|spec)\.[cm]?[jt]sx?$/;

/** Whether Bun's or Deno's own runner has a file to run in one of the usual places. */
export async function hasTestFiles(root: Set<string>, files: Files): Promise<boolean> {
  for (const folder of ["", "test", "tests", "__tests__", "src"].filter((name) => !name || root.has(name)))
    if ((await files.list(folder)).some((name) => TEST_FILE.test(name))) return true;
  return false;
}
