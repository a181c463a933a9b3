import { z } from "zod";
import { entriesUnder, parseToml } from "../../config/read/toml.ts";
import { tryOrUndefined } from "../../text/errors.ts";
import { forTool, listLines, type VersionFile, type Written } from "./version-file.ts";

/** nvm's file may also have settings, as `key=value`. pyenv's may list several versions, of which the first is used. */
function findFirstVersion(text: string): string | undefined {
  const line = listLines(text).find((one) => !/^\w+ ?=/.test(one));
  return line?.replaceAll(/["']/g, "").replace(/^(\d\S*)\s+\d.*/, "$1");
}

const splitLines = (separator: RegExp) => (text: string) =>
  listLines(text).map((line): Written => {
    const [name = "", version] = line.split(separator, 2);
    return [name.trim(), version];
  });

/** A tool is a version, a list of them or a table. Its name may start with a backend, as in `npm:pnpm`. */
const parseMise = (text: string) =>
  entriesUnder(parseToml(text), "tools").flatMap(
    ({ key: [, name = "", field = "version"], values }): Written[] =>
      field === "version" ? [[name.replace(/^.*[:/]/s, ""), values[0]?.replace(/^prefix:/, "")]] : [],
  );

const findChannel = (text: string) =>
  entriesUnder(parseToml(text), "toolchain", "channel")[0]?.values[0] ?? findFirstVersion(text);

const versions = z.record(z.string(), z.string().optional().catch(undefined)).catch({});
const engine = z.object({ name: z.string(), version: z.string().optional() });
const engines = z.union([z.array(engine), engine.transform((one) => [one])]).catch([]);
const packageSchema = z.object({
  packageManager: z.string().catch(""),
  volta: versions,
  engines: versions,
  devEngines: z.object({ runtime: engines, packageManager: engines }).optional().catch(undefined),
});

export const parsePackage = (text: string) =>
  tryOrUndefined(() => packageSchema.parse(JSON.parse(text.trim()))) ?? packageSchema.parse({});

function parsePackagePins(text: string): Written[] {
  const { packageManager, volta, devEngines } = parsePackage(text);
  const [manager = "", pinned] = packageManager.split("@");
  // Of several runtimes or package managers, any one will do.
  const wanted = [devEngines?.runtime[0] ?? [], devEngines?.packageManager[0] ?? []].flat();
  return [
    // Corepack's hash can be longer than a version may be.
    [manager, pinned?.replace(/\+.*/s, "")],
    ...Object.entries(volta),
    ...wanted.map(({ name, version }): Written => [name, version]),
  ];
}

const findYarnPath = (text: string) =>
  /yarn-(\d[\w.-]{0,40})\.c?js/.exec(
    listLines(text).find((line) => /^"?yarn(Path|-path)/.test(line)) ?? "",
  )?.[1];

const findToolchain = (text: string) => /^toolchain[ \t]+(go\S+)/m.exec(text)?.[1];

const MISE_FILES = [
  "mise.toml",
  ".mise.toml",
  "mise/config.toml",
  ".mise/config.toml",
  ".config/mise.toml",
  ".config/mise/config.toml",
  ".rtx.toml",
];

/** Files that name the version to use, in order of rank. A file that the tool itself obeys comes first. */
export const PINS: VersionFile[] = [
  forTool("yarn", ".yarnrc.yml", findYarnPath),
  forTool("rust", "rust-toolchain", findChannel),
  forTool("rust", "rust-toolchain.toml", findChannel),
  forTool("node", ".nvmrc", findFirstVersion),
  forTool("node", ".node-version", findFirstVersion),
  forTool("bun", ".bun-version", findFirstVersion),
  forTool("deno", ".dvmrc", findFirstVersion),
  forTool("python", ".python-version", findFirstVersion),
  forTool("go", ".go-version", findFirstVersion),
  forTool("java", ".java-version", findFirstVersion),
  forTool("ruby", ".ruby-version", findFirstVersion),
  { path: "package.json", parse: parsePackagePins },
  ...MISE_FILES.map((path) => ({ path, parse: parseMise })),
  { path: ".tool-versions", parse: splitLines(/\s+/) },
  { path: ".sdkmanrc", parse: splitLines(/=/) },
  forTool("go", "go.work", findToolchain),
  forTool("go", "go.mod", findToolchain),
];
