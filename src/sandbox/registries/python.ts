import { join } from "node:path";
import { entriesOf, under } from "../../config/read/toml.ts";
import type { Environment } from "../contract.ts";
import { ask, entryFor, type Registries, settingsIn, urlsIn, variables } from "./shared.ts";

/**
 * pip prints no default, and takes the files of its default index from a second host. Its commands take twice as long
 * to load as its settings, so these are ranked here as `pip install` ranks them.
 */
const ASK_PIP = `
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
async function uvIndexes(host: Environment): Promise<{ main?: URL; extra: URL[] }> {
  const { HOME = "/", XDG_CONFIG_HOME = join(HOME, ".config"), UV_CONFIG_FILE } = host;
  const main = [host.UV_DEFAULT_INDEX, host.UV_INDEX_URL];
  const extra = [...words(host.UV_INDEX), ...words(host.UV_EXTRA_INDEX_URL)];
  const files = UV_CONFIG_FILE ? [UV_CONFIG_FILE] : [join(XDG_CONFIG_HOME, "uv/uv.toml"), "/etc/uv/uv.toml"];
  for (const file of files) {
    const entries = entriesOf(await settingsIn(file));
    for (const { section, values } of under(entries, "index", "url")) {
      const is = (flag: string) =>
        under(entries, "index", flag).some((it) => it.section === section && it.values[0] === "true");
      if (!is("explicit")) (is("default") ? main : extra).push(...values);
    }
    main.push(...under(entries, "index-url").flatMap(({ values }) => values));
    extra.push(...under(entries, "extra-index-url").flatMap(({ values }) => values));
  }
  const unnamed = (texts: (string | undefined)[]) =>
    urlsIn(texts.map((text) => text?.replace(/^[\w.-]+=/, "")));
  return { main: unnamed(main)[0], extra: unnamed(extra) };
}

export async function python(host: Environment): Promise<Registries> {
  const [answer, help, uv] = await Promise.all([
    ask(host, "python3", ["-c", ASK_PIP]),
    ask(host, "uv", ["help", "sync", "--no-pager"]),
    uvIndexes(host),
  ]);
  const [configured, builtIn, trusted] = answer.split("\n");
  const [main, ...extra] = urlsIn(words(configured));
  const usual = urlsIn(words(builtIn));
  const uvMain = uv.main ? [uv.main] : urlsIn([/default package index[^<]*<(\S+?)>/.exec(help)?.[1]]);
  const indexes = [...(main ? [main] : []), ...extra, ...uvMain, ...uv.extra];
  const usesUsual = indexes.some((url) => url.origin === usual[0]?.origin);
  return {
    allow: [...indexes, ...(usesUsual ? usual : [])].map(entryFor),
    env: variables({
      PIP_INDEX_URL: main?.href,
      PIP_EXTRA_INDEX_URL: spaced(extra),
      PIP_TRUSTED_HOST: trusted,
      UV_DEFAULT_INDEX: uv.main?.href,
      UV_INDEX: spaced(uv.extra),
    }),
  };
}
