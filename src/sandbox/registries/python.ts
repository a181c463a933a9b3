import { realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { parseToml, entriesUnder } from "../../config/read/toml.ts";
import type { EnvVars } from "../contract.ts";
import type { HostFinder } from "../network/allow-list.ts";
import { download } from "../network/download.ts";
import { findProgram } from "../program.ts";
import {
  findOnce,
  runTool,
  toAllowEntry,
  type Registries,
  readSettings,
  parseUrls,
  omitEmpty,
} from "./shared.ts";

/**
 * pip cannot print its defaults, and its default index serves files from a second host. Its commands take twice as long
 * to load as its settings, so this script reads the settings and ranks them as `pip install` does.
 */
const PRINT_PIP_SETTINGS = `
from pip._internal.configuration import Configuration
from pip._internal.models.index import PyPI
config = Configuration(isolated=False)
config.load()
values = {}
for key, value in config.items():
    values.update(value if isinstance(value, dict) else {key: value})
def setting(*names):
    found = (values.get(section + "." + name) for section in (":env:", "install", "global") for name in names)
    return next(filter(None, found), "").split()
print(*(setting("index-url", "pypi-url") or [PyPI.simple_url]), *setting("extra-index-url"))
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)
print(*setting("trusted-host"))
`;

const words = (text = "") => text.split(/\s+/);
const spaced = (urls: URL[]) => urls.map(({ href }) => href).join(" ");

/** uv has no command that prints its settings. */
async function readUvIndexes(hostEnv: EnvVars): Promise<{ main?: URL; extra: URL[] }> {
  const { HOME = "/", XDG_CONFIG_HOME = join(HOME, ".config"), UV_CONFIG_FILE } = hostEnv;
  const main = [hostEnv.UV_DEFAULT_INDEX, hostEnv.UV_INDEX_URL];
  const extra = [...words(hostEnv.UV_INDEX), ...words(hostEnv.UV_EXTRA_INDEX_URL)];
  const files = UV_CONFIG_FILE ? [UV_CONFIG_FILE] : [join(XDG_CONFIG_HOME, "uv/uv.toml"), "/etc/uv/uv.toml"];
  for (const file of files) {
    const entries = parseToml(await readSettings(file));
    for (const { section, values } of entriesUnder(entries, "index", "url")) {
      const is = (flag: string) =>
        entriesUnder(entries, "index", flag).some((it) => it.section === section && it.values[0] === "true");
      if (!is("explicit")) (is("default") ? main : extra).push(...values);
    }
    main.push(...entriesUnder(entries, "index-url").flatMap(({ values }) => values));
    extra.push(...entriesUnder(entries, "extra-index-url").flatMap(({ values }) => values));
  }
  const unnamed = (texts: (string | undefined)[]) =>
    parseUrls(texts.map((text) => text?.replace(/^[\w.-]+=/, "")));
  return { main: unnamed(main)[0], extra: unnamed(extra) };
}

/** A system's Python may have no pip. Poetry's own has one. */
async function askPip(hostEnv: EnvVars, poetry: string | undefined): Promise<string> {
  const ask = (python: string) => runTool(hostEnv, python, ["-c", PRINT_PIP_SETTINGS]);
  return (await ask("python3")) || (poetry ? ask(join(dirname(await realpath(poetry)), "python")) : "");
}

/** With no pip to name the host of the default index's files, the index is asked where it has those of pip. */
function createFileHostFinder(index: URL, env: EnvVars): HostFinder {
  const find = findOnce(async () => {
    const options = { env, signal: AbortSignal.timeout(15_000), maxBytes: 2 ** 22 };
    const page = await readText(download(new URL(`${index.href.replace(/\/$/, "")}/pip/`), options));
    return parseUrls([/href="(https:[^"]+)"/.exec(page)?.[1]]).map(toAllowEntry);
  });
  return async (client) => (client.startsWith("uv/") ? find() : []);
}

export async function findPythonRegistries(hostEnv: EnvVars): Promise<Registries> {
  const poetry = await findProgram("poetry", hostEnv.PATH);
  const [output, help, uv] = await Promise.all([
    askPip(hostEnv, poetry),
    runTool(hostEnv, "uv", ["help", "sync", "--no-pager"]),
    readUvIndexes(hostEnv),
  ]);
  const [configured, builtIn, trusted] = output.split("\n");
  const [main, ...extra] = parseUrls(words(configured));
  const defaults = parseUrls(words(builtIn));
  const uvMain = uv.main ? [uv.main] : parseUrls([/default package index[^<]*<(\S+?)>/.exec(help)?.[1]]);
  const indexes = [...(main ? [main] : []), ...extra, ...uvMain, ...uv.extra];
  // Poetry has no setting for a mirror.
  const usesDefault = poetry !== undefined || indexes.some((url) => url.origin === defaults[0]?.origin);
  return {
    allow: [...indexes, ...(usesDefault ? defaults : [])].map(toAllowEntry),
    hostFinders: (uv.main || defaults.length > 0 ? [] : uvMain).map((url) =>
      createFileHostFinder(url, hostEnv),
    ),
    env: omitEmpty({
      PIP_INDEX_URL: main?.href,
      PIP_EXTRA_INDEX_URL: spaced(extra),
      PIP_TRUSTED_HOST: trusted,
      UV_DEFAULT_INDEX: uv.main?.href,
      UV_INDEX: spaced(uv.extra),
    }),
  };
}
