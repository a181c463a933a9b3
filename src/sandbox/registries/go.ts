import type { EnvVars } from "../contract.ts";
import { runTool, toAllowEntry, type Registries, parseUrls, omitEmpty } from "./shared.ts";

export async function findGoRegistries(host: EnvVars): Promise<Registries> {
  const answer = await runTool(host, "go", ["env", "GOPROXY", "GOSUMDB", "GONOSUMDB"]);
  const [proxies = "", sums = "", unsummed] = answer.split("\n");
  const urls = parseUrls(proxies.split(/[,|]/));
  // The checksum database is a name, perhaps with a key, and perhaps then a URL.
  const [database = "", address] = sums.split(" ");
  const own = parseUrls([address]);
  const named =
    own.length > 0 ? own.map(toAllowEntry) : (/^[\w-]+(\.[\w-]+)+/.exec(database)?.slice(0, 1) ?? []);
  return {
    allow: [...urls.map(toAllowEntry), ...named],
    env: omitEmpty({
      GOPROXY: urls.map((url) => url.href).join(","),
      GOSUMDB: [database, ...own.map((url) => url.href)].join(" "),
      GONOSUMDB: unsummed,
    }),
  };
}
