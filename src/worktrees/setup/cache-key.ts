import { createHash } from "node:crypto";
import { z } from "zod";
import { INSTALL_SCRIPTS } from "../../environment/ecosystems/node.ts";
import { splitRecords } from "../git/git.ts";
import type { RepoResources } from "../checkout/dirs.ts";

const PLAIN_FLAG =
  "--(frozen-lockfile|immutable|ignore-scripts|no-audit|no-fund|prefer-offline|offline|silent|legacy-peer-deps|(omit|include)=\\w+)";
const PURE_INSTALL = new RegExp(
  `^(npm (ci|install|i)|(pnpm|bun) (install|i)|yarn( install)?)( +${PLAIN_FLAG})*$`,
);

/** Files and folders at the top of the repository that a package install reads. */
const MANIFEST =
  /^(package\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?|bunfig\.toml|\.npmrc|\.yarnrc(\.yml)?|\.yarn|patches)$/;
/** With one of these, an install builds or links the repository's own code. */
const BUILDS_SOURCE = /^(binding\.gyp|pnpm-workspace\.yaml|\.pnpmfile\.[cm]js|node_modules)$/;
const LOCAL_DEPENDENCY = /"((git\+)?file:|link:|portal:|workspace:|patch:|\.|\/|~\/)/;
/** Their install scripts only pick a binary. Another's may read the project, as Prisma's reads its schema. */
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

function parse<T>(schema: z.ZodType<T>, text: string | undefined): T | undefined {
  try {
    return schema.parse(JSON.parse(text ?? ""));
  } catch {
    return undefined;
  }
}

export function isManifest(path: string): boolean {
  return MANIFEST.test(path.split("/")[0] ?? "");
}

/** Whether the manifests make an install read other files of the project. */
async function readsProject({ mirror }: RepoResources, command: string, tree: string): Promise<boolean> {
  const manifest = parse(manifestSchema, await mirror.read(tree, "package.json"));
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
  const lock = parse(lockSchema, lockText);
  return (
    lock === undefined ||
    Object.entries(lock.packages).some(
      ([path, { hasInstallScript, link }]) => link || (hasInstallScript && !SELF_CONTAINED.test(path)),
    )
  );
}

/** The manifests' tree entries, when nothing else can change what the command does. */
async function listManifests(
  grounds: RepoResources,
  command: string,
  tree: string,
): Promise<string[] | undefined> {
  if (!PURE_INSTALL.test(command)) return undefined;
  const { git } = grounds.mirror;
  const top = splitRecords((await git.cached(["ls-tree", "-z", tree])).toString());
  const name = (entry: string) => entry.slice(entry.indexOf("\t") + 1);
  const inputs = top.filter((entry) => MANIFEST.test(name(entry)));
  if (top.some((entry) => BUILDS_SOURCE.test(name(entry)))) return undefined;
  if (inputs.some((entry) => entry.startsWith("120000"))) return undefined;
  // A lockfile is long, and most commits leave it as it was.
  const ask = async () => String(await readsProject(grounds, command, tree));
  return (await git.cache.getOrRun(`reads project ${command} ${inputs.join("\0")}`, ask)) === "true"
    ? undefined
    : inputs;
}

/** Equal keys mean equal results. Nothing when the result cannot be copied. */
export async function computeSetupKey(
  grounds: RepoResources,
  command: string,
  commit: string,
  env: Record<string, string> = {},
): Promise<string | undefined> {
  const { repo, mirror, sandbox } = grounds;
  const tree = await mirror.tree(commit);
  mirror.git.cache.set(`tree ${tree}`, tree);
  const configured = Object.keys(env).some((name) => LOADS_FILES.test(name));
  const inputs = configured ? undefined : await listManifests(grounds, command, tree);
  // Without a sandbox every checkout has a path of its own, which most tools write into what they build.
  if (inputs === undefined && !sandbox.confined) return undefined;
  // A build may take its version from `git describe`.
  const tags = inputs ? [] : [...(grounds.sources?.refs?.tags ?? [])];
  const parts = [repo, command, env, process.version, process.arch, sandbox.confined, inputs ?? tree, tags];
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}
