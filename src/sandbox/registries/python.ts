import { join } from "node:path";
import { entriesOf, under } from "../../config/toml.ts";
import type { Environment } from "../contract.ts";
import { ask, entryFor, type Registries, settingsIn, urlsIn, variables } from "./asking.ts";

/** pip prints no default, and takes the files of its default index from a second host. */
const ASK_PIP = `
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options = create_command("install").parse_args([])[0]
print(options.index_url, *options.extra_index_urls)
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)
print(*options.trusted_hosts)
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
