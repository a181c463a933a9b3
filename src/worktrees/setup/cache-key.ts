import { createHash } from "node:crypto";
import { z } from "zod";
import { INSTALL_SCRIPTS } from "../../config/schema/commands.ts";
import type { RepoResources } from "../checkout/dirs.ts";
import type { PlacedExtras } from "../checkout/state.ts";
import type { SetupCommand } from "../contract.ts";
import { LINK } from "../git/paths.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { parseJson } from "../scratch.ts";

const PLAIN_FLAG =
  "--(frozen-lockfile|immutable|ignore-scripts|no-audit|no-fund|prefer-offline|offline|silent|legacy-peer-deps|(omit|include)=\\w+)";
const PLAIN_INSTALL = new RegExp(
  `^(npm (ci|install|i)|(pnpm|bun) (install|i)|yarn( install)?)( +${PLAIN_FLAG})*$`,
);

/** Files and folders at the top of the repository that a package install reads. */
const MANIFEST =
  /^(package\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?|bunfig\.toml|\.npmrc|\.yarnrc(\.yml)?|\.yarn|patches)$/;
/** With one of these, an install builds or links the repository's own code. */
const BUILDS_SOURCE = /^(binding\.gyp|pnpm-workspace\.yaml|\.pnpmfile\.[cm]js|node_modules)$/;
const LOCAL_DEPENDENCY = /"((git\+)?file:|link:|portal:|workspace:|patch:|\.|\/|~\/)/;
/** These packages' install scripts only pick a binary. Others may read the project, as Prisma reads its schema. */
const SELF_CONTAINED = /node_modules\/(esbuild|fsevents)$/;
/** A variable that can make an install read any file of the project. */
const LOADS_FILES = /^(NODE_(OPTIONS|PATH)$|(NPM|PNPM|YARN|BUN|LD)_|(BASH_)?ENV$)/i;

const manifestSchema = z.looseObject({
  scripts: z.record(z.string(), z.unknown()).default({}),
  workspaces: z.undefined().optional(),
});
const lockSchema = z.object({
  packages: z.record(
    z.string(),
    z.object({ hasInstallScript: z.boolean().optional(), link: z.boolean().optional() }),
  ),
});

export function isManifest(path: string): boolean {
  return MANIFEST.test(path.split("/")[0] ?? "");
}

/** Whether the manifests make an install read other files of the project. */
async function readsProject(mirror: BareMirror, command: string, tree: string): Promise<boolean> {
  const manifest = parseJson(manifestSchema, await mirror.read(tree, "package.json"));
  if (manifest === undefined || Object.keys(manifest.scripts).some((key) => INSTALL_SCRIPTS.test(key)))
    return true;
  const dependencies = Object.entries(manifest).filter(([key]) =>
    /dependencies$|^(overrides|resolutions|pnpm)$/i.test(key),
  );
  if (LOCAL_DEPENDENCY.test(JSON.stringify(dependencies))) return true;

  if (command.includes("--ignore-scripts")) return false;
  // Only npm's lockfile, from version 2, says which dependencies have install scripts.
  const lockText = command.startsWith("npm ")
    ? ((await mirror.read(tree, "npm-shrinkwrap.json")) ?? (await mirror.read(tree, "package-lock.json")))
    : undefined;
  if (lockText === undefined && dependencies.length === 0) return false;
  const lock = parseJson(lockSchema, lockText);
  return (
    lock === undefined ||
    Object.entries(lock.packages).some(
      ([path, { hasInstallScript, link }]) => link || (hasInstallScript && !SELF_CONTAINED.test(path)),
    )
  );
}

/** The tree entries of the manifests. Undefined if other files can also change what the command does. */
async function listManifests(mirror: BareMirror, command: string, tree: string) {
  if (!PLAIN_INSTALL.test(command)) return undefined;
  const top = await mirror.topEntries(tree);
  const inputs = top.filter(({ path }) => MANIFEST.test(path));
  if (top.some(({ path }) => BUILDS_SOURCE.test(path))) return undefined;
  if (inputs.some(({ mode }) => mode === LINK)) return undefined;
  // Cached, because a lockfile is long and most commits do not change it.
  const compute = async () => String(await readsProject(mirror, command, tree));
  const reads = await mirror.git.cachedAs(JSON.stringify(["reads project", command, inputs]), compute);
  return reads === "true" ? undefined : inputs;
}

/** Equal keys mean equal results. Empty with no `setup`, and undefined when the result cannot be cached. */
export async function computeSetupKey(resources: RepoResources, commit: string, setup?: SetupCommand) {
  if (!setup) return "";
  const { command, env = {}, environment } = setup;
  const { repo, mirror, sandbox } = resources;
  const tree = await mirror.tree(commit);
  const loadsFiles = Object.keys(env).some((name) => LOADS_FILES.test(name));
  const inputs = loadsFiles ? undefined : await listManifests(mirror, command, tree);
  // Without a sandbox every checkout has a path of its own, which most tools write into what they build.
  if (inputs === undefined && !sandbox.confined) return undefined;
  // A build may take its version from `git describe`.
  const tags = inputs ? [] : [...(resources.sources?.refs?.tags ?? [])];
  const parts = [
    repo,
    command,
    env,
    environment?.id,
    process.version,
    process.arch,
    sandbox.confined,
    inputs ?? tree,
    tags,
  ];
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}

/** The key of the entry that the base fills, if a checkout of `commit` with these extras may use it. */
export async function findSharedKey(
  resources: RepoResources,
  commit: string,
  extras: PlacedExtras,
  setup: SetupCommand & { base: string },
): Promise<string | undefined> {
  const key = await computeSetupKey(resources, commit, setup);
  const isAsOnBase = key !== undefined && key === (await computeSetupKey(resources, setup.base, setup));
  return isAsOnBase ? key + extras.fingerprint : undefined;
}
