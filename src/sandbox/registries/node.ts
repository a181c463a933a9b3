import { realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { EnvVars } from "../contract.ts";
import { findProgram } from "../program.ts";
import {
  findOnce,
  runTool,
  toAllowEntry,
  type Registries,
  type SettingsFile,
  readSettings,
  parseUrls,
  omitEmpty,
} from "./shared.ts";

const trimmed = (url?: URL) => url?.href.replace(/\/$/, "");

export async function readNpmSettings(hostEnv: EnvVars) {
  // `config get` and `--json` withhold a URL that has a password in it. This list only blanks the password.
  const args = ["config", "list", "--long", "--no-json", "--no-update-notifier"];
  const output = await runTool(hostEnv, "npm", args);
  const settings = [...output.matchAll(/^((?:@\S+:)?registry) = "(.+)"/gm)].flatMap(([, key, value]) =>
    parseUrls([value]).map((url) => ({ key, url })),
  );
  return {
    main: settings.find(({ key }) => key === "registry")?.url,
    scoped: settings.filter(({ key }) => key !== "registry"),
    isOverridden: /^; registry = .* overridden/m.test(output),
  };
}

/** A project can bring its own Yarn, so the settings of both Yarn 1 and later versions count. */
async function readYarnSettings(hostEnv: EnvVars) {
  const setting = async (file: string, pattern: RegExp) =>
    pattern.exec(await readSettings(join(hostEnv.HOME ?? "/", file)))?.[1];
  const [classic] = parseUrls([
    hostEnv.YARN_REGISTRY,
    await setting(".yarnrc", /^"?registry"? +"?([^"\s]+)/m),
  ]);
  const [berry] = parseUrls([
    hostEnv.YARN_NPM_REGISTRY_SERVER,
    await setting(".yarnrc.yml", /^npmRegistryServer: +["']?([^"'\s]+)/m),
  ]);
  const fallback = async (key: string) =>
    parseUrls([await runTool(hostEnv, "yarn", ["config", "get", key])])[0];
  return { classic, berry, fallback: (await fallback("registry")) ?? (await fallback("npmRegistryServer")) };
}

/** The hosts that Corepack fetches Yarn from. One is the default registry of Yarn 1, which its lockfiles name. */
async function readCorepackHosts({ PATH }: EnvVars): Promise<string[]> {
  const corepack = await findProgram("corepack", PATH);
  if (!corepack) return [];
  const source = await readSettings(join(dirname(await realpath(corepack)), "lib/corepack.cjs"));
  return parseUrls(
    source.match(/https:\/\/[\w.-]+(?=\/(yarn\/-\/yarn-\{\}|\{\}\/packages\/yarn))/g) ?? [],
  ).map(toAllowEntry);
}

/** A variable overrides the project's settings, so none is set for a tool's default registry. */
export async function findNodeRegistries(hostEnv: EnvVars): Promise<Registries> {
  const [{ main, scoped, isOverridden }, { classic, berry, fallback }, output] = await Promise.all([
    readNpmSettings(hostEnv),
    readYarnSettings(hostEnv),
    runTool(hostEnv, "pnpm", ["config", "get", "registry"]),
  ]);
  const customRegistry = isOverridden ? main : undefined;
  const [pnpm] = parseUrls([output]);
  const forBerry = berry ?? classic ?? customRegistry;
  const [forCorepack = customRegistry] = parseUrls([hostEnv.COREPACK_NPM_REGISTRY]);
  const text = scoped.map(({ key, url }) => `${key}=${url.href}\n`).join("");
  const files: SettingsFile[] = [];
  if (text) files.push({ target: "/run/coppice/npmrc", text, variable: "npm_config_globalconfig" });
  // Yarn 2 and later read this file in every folder above the checkout, and the project's own outranks it.
  if (main && !forBerry)
    files.push({ target: "/.yarnrc.yml", text: `npmRegistryServer: "${trimmed(main)}"\n` });
  return {
    allow: [main, forCorepack, pnpm, classic, berry, fallback, ...scoped.map(({ url }) => url)].flatMap(
      (url) => (url ? toAllowEntry(url) : []),
    ),
    hostFinders: [findOnce(() => readCorepackHosts(hostEnv))],
    env: omitEmpty({
      npm_config_registry: customRegistry && `${trimmed(customRegistry)}/`,
      COREPACK_NPM_REGISTRY: trimmed(forCorepack),
      // For a mirror that signs packages with other keys, or not at all.
      COREPACK_INTEGRITY_KEYS: hostEnv.COREPACK_INTEGRITY_KEYS,
      pnpm_config_registry: (pnpm && trimmed(pnpm) !== trimmed(main) ? pnpm : customRegistry)?.href,
      YARN_REGISTRY: trimmed(classic),
      YARN_NPM_REGISTRY_SERVER: trimmed(forBerry),
      YARN_UNSAFE_HTTP_WHITELIST: forBerry?.protocol === "http:" ? forBerry.hostname : undefined,
    }),
    files,
  };
}
