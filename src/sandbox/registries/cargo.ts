import { join } from "node:path";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { parseToml } from "../../config/read/toml.ts";
import type { EnvVars } from "../contract.ts";
import type { HostFinder } from "../network/allow-list.ts";
import { download } from "../network/download.ts";
import { findProgram } from "../program.ts";
import { withTempFolder } from "../temporary.ts";
import { pickVariables } from "../variables.ts";
import {
  findOnce,
  findRequestedHost,
  parseUrls,
  readSettings,
  type Registries,
  runTool,
  toAllowEntry,
} from "./shared.ts";

/** No variable can set a Cargo source, but Cargo reads settings in every folder above the checkout. */
const SETTINGS = "/.cargo/config.toml";

const configSchema = z.object({ dl: z.string() });
const isCargo = (client = "") => /^cargo\b/.test(client);

/** Cargo has no stable command that prints its settings. */
export async function findCargoRegistries(hostEnv: EnvVars): Promise<Registries> {
  const home = hostEnv.CARGO_HOME ?? join(hostEnv.HOME ?? "/", ".cargo");
  const text = (await readSettings(join(home, "config"))) || (await readSettings(join(home, "config.toml")));
  const settings = new Map(parseToml(text).map(({ key, values }) => [key.join("."), values[0] ?? ""]));
  for (const [variable, value = ""] of Object.entries(hostEnv)) {
    const name = /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(variable)?.[1];
    if (name) settings.set(`registries.${name.toLowerCase().replaceAll("_", "-")}.index`, value);
  }

  const allow: string[] = [];
  const sparse: URL[] = [];
  const lines: string[] = [];
  for (const [key, value] of settings) {
    if (/^source\.[\w-]+\.replace-with$/.test(key)) {
      // A replacement that is a folder of the host is not in the sandbox.
      const known = settings.has(`source.${value}.registry`) || settings.has(`registries.${value}.index`);
      if (known) lines.push(`${key} = ${JSON.stringify(value)}\n`);
    }
    const [url] = parseUrls([value.replace(/^sparse\+/, "")]);
    if (!url || !/^(source\.[\w-]+\.registry|registries\.[\w-]+\.index)$/.test(key)) continue;
    const isSparse = value.startsWith("sparse+");
    allow.push(toAllowEntry(url));
    if (isSparse) sparse.push(url);
    lines.push(`${key} = "${isSparse ? "sparse+" : ""}${url.href}"\n`);
  }
  const isReplaced = lines.some((line) => line.startsWith("source.crates-io.replace-with"));
  const defaults = isReplaced ? [] : await findDefaultIndex(hostEnv);
  return {
    allow: [...allow, ...defaults.map(toAllowEntry)],
    hostFinders: [...sparse, ...defaults].map((index) => createDownloadHostFinder(index, hostEnv)),
    env: {},
    files: lines.length > 0 ? [{ target: SETTINGS, text: lines.join("") }] : [],
  };
}

/** Before 1.68, Cargo asks as git, for a host that serves much else. That is ignored. */
async function findDefaultIndex(hostEnv: EnvVars): Promise<URL[]> {
  if (!(await findProgram("cargo", hostEnv.PATH))) return [];
  const search = (proxy: string) =>
    withTempFolder("cargo", (home) => {
      const env = {
        ...pickVariables(hostEnv, ["PATH", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"]),
        RUSTUP_AUTO_INSTALL: "0",
        CARGO_HOME: home,
        CARGO_HTTP_PROXY: proxy,
        CARGO_NET_RETRY: "0",
        CARGO_REGISTRIES_CRATES_IO_PROTOCOL: "sparse",
      };
      return runTool(env, "cargo", ["search", "--registry", "crates-io", "any"]);
    });
  return findRequestedHost(search, isCargo);
}

/** The `config.json` of a sparse index names the host of its crates. */
function createDownloadHostFinder(index: URL, env: EnvVars): HostFinder {
  const find = findOnce(async () => {
    const options = { env, signal: AbortSignal.timeout(15_000), maxBytes: 2 ** 16 };
    const { dl } = configSchema.parse(await json(download(new URL("config.json", index), options)));
    return parseUrls([dl]).map(toAllowEntry);
  });
  return async (client) => (isCargo(client) ? find() : []);
}
