import { join } from "node:path";
import type { Environment } from "../contract.ts";
import { ask, entryFor, type Registries, settingsIn, urlsIn, variables } from "./shared.ts";

const trimmed = (url?: URL) => url?.href.replace(/\/$/, "");

async function npm(host: Environment) {
  // `config get` and `--json` withhold a URL that has a password in it. This list only blanks the password.
  const answer = await ask(host, "npm", ["config", "list", "--long", "--no-json", "--no-update-notifier"]);
  const settings = [...answer.matchAll(/^((?:@\S+:)?registry) = "(.+)"/gm)].flatMap(([, key, value]) =>
    urlsIn([value]).map((url) => ({ key, url })),
  );
  return {
    main: settings.find(({ key }) => key === "registry")?.url,
    scoped: settings.filter(({ key }) => key !== "registry"),
    chosen: /^; registry = .* overridden/m.test(answer),
  };
}

/** A project brings its own Yarn, so the settings of both kinds count, whichever is on PATH. */
async function yarn(host: Environment) {
  const setting = async (file: string, pattern: RegExp) =>
    pattern.exec(await settingsIn(join(host.HOME ?? "/", file)))?.[1];
  const [classic] = urlsIn([host.YARN_REGISTRY, await setting(".yarnrc", /^"?registry"? +"?([^"\s]+)/m)]);
  const [berry] = urlsIn([
    host.YARN_NPM_REGISTRY_SERVER,
    await setting(".yarnrc.yml", /^npmRegistryServer: +["']?([^"'\s]+)/m),
  ]);
  const usual = async (key: string) => urlsIn([await ask(host, "yarn", ["config", "get", key])])[0];
  return { classic, berry, usual: (await usual("registry")) ?? (await usual("npmRegistryServer")) };
}

/** A variable outranks the project's own settings, so a tool's default is left unsaid. */
export async function node(host: Environment): Promise<Registries> {
  const [{ main, scoped, chosen }, { classic, berry, usual }, answer] = await Promise.all([
    npm(host),
    yarn(host),
    ask(host, "pnpm", ["config", "get", "registry"]),
  ]);
  const mirror = chosen ? main : undefined;
  const [pnpm] = urlsIn([answer]);
  const forBerry = berry ?? classic ?? mirror;
  const text = scoped.map(({ key, url }) => `${key}=${url.href}\n`).join("");
  return {
    allow: [main, pnpm, classic, berry, usual, ...scoped.map(({ url }) => url)].flatMap((url) =>
      url ? entryFor(url) : [],
    ),
    env: variables({
      npm_config_registry: mirror && `${trimmed(mirror)}/`,
      COREPACK_NPM_REGISTRY: trimmed(mirror),
      pnpm_config_registry: (pnpm && trimmed(pnpm) !== trimmed(main) ? pnpm : mirror)?.href,
      YARN_REGISTRY: trimmed(classic),
      YARN_NPM_REGISTRY_SERVER: trimmed(forBerry),
      YARN_UNSAFE_HTTP_WHITELIST: forBerry?.protocol === "http:" ? forBerry.hostname : undefined,
    }),
    files: text ? [{ target: "/run/coppice/npmrc", text, variable: "npm_config_globalconfig" }] : [],
  };
}
