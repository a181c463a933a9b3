import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Environment } from "./contract.ts";

export interface Registries {
  /** Entries for the allow-list. */
  allow: string[];
  /** Variables that point package managers at them. They hold no credentials. */
  env: Record<string, string>;
}

/** pip prints no default, and takes the files of its default index from a second host. */
const ASK_PIP = `
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
url = create_command("install").parse_args([])[0].index_url
print(url)
if url.rstrip("/") == PyPI.simple_url: print("https://" + PyPI.file_storage_domain)
`;

/** Asks the package managers of this machine where they download from. None of this uses the network. */
export async function findRegistries(host: Environment): Promise<Registries> {
  const found = await Promise.all([npm(host), pip(host), go(host)]);
  return {
    allow: found.flatMap(({ allow }) => allow),
    env: Object.fromEntries(found.flatMap(({ env }) => Object.entries(env))),
  };
}

async function npm(host: Environment): Promise<Registries> {
  // `config get` and `--json` withhold a URL that has a password in it. This list only blanks the password.
  const answer = await ask(host, "npm", ["config", "list", "--long", "--no-json", "--no-update-notifier"]);
  const settings = [...answer.matchAll(/^((?:@\S+:)?registry) = "(.+)"/gm)].flatMap(([, key, value = ""]) =>
    urlsIn([value]).map((url) => ({ key, url })),
  );
  const main = settings.find(({ key }) => key === "registry")?.url.href.replace(/\/$/, "");
  // A variable outranks the project's own .npmrc, so npm's default is left unsaid.
  const chosen = /^; registry = .* overridden/m.test(answer);
  return {
    allow: settings.map(({ url }) => entryFor(url)),
    env: main && chosen ? { npm_config_registry: `${main}/`, COREPACK_NPM_REGISTRY: main } : {},
  };
}

async function pip(host: Environment): Promise<Registries> {
  const urls = urlsIn((await ask(host, "python3", ["-c", ASK_PIP])).split("\n"));
  return { allow: urls.map(entryFor), env: urls[0] ? { PIP_INDEX_URL: urls[0].href } : {} };
}

async function go(host: Environment): Promise<Registries> {
  const answer = await ask({ ...host, GOTOOLCHAIN: "local" }, "go", ["env", "GOPROXY", "GOSUMDB"]);
  const [proxies = "", sums = ""] = answer.split("\n");
  const urls = urlsIn(proxies.split(/[,|]/));
  return {
    allow: [...urls.map(entryFor), ...(/^[\w-]+(\.[\w-]+)+$/.test(sums) ? [sums] : [])],
    env: urls.length > 0 ? { GOPROXY: urls.map((url) => url.href).join(",") } : {},
  };
}

/** A package manager that is missing or broken has no registry. */
async function ask(env: Environment, program: string, args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { env, cwd: "/", timeout: 30_000 })).stdout;
  } catch {
    return "";
  }
}

function urlsIn(texts: string[]): URL[] {
  return texts
    .filter((text) => /^https?:\/\//.test(text) && URL.canParse(text))
    .map((text) => new URL(text))
    .map((url) => new URL(url.origin + url.pathname));
}

function entryFor(url: URL): string {
  return `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`;
}
