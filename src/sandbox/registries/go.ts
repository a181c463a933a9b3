import type { EnvVars } from "../contract.ts";
import { runTool, toAllowEntry, type Registries, parseUrls, omitEmpty } from "./shared.ts";

export async function findGoRegistries(hostEnv: EnvVars): Promise<Registries> {
  const output = await runTool(hostEnv, "go", ["env", "GOPROXY", "GOSUMDB", "GONOSUMDB"]);
  const [proxies = "", sums = "", noSumDb] = output.split("\n");
  const urls = parseUrls(proxies.split(/[,|]/));
  // The checksum database is a name, perhaps with a key, and perhaps then a URL.
  const [database = "", address] = sums.split(" ");
  const databaseUrls = parseUrls([address]);
  const named =
    databaseUrls.length > 0
      ? databaseUrls.map(toAllowEntry)
      : (/^[\w-]+(\.[\w-]+)+/.exec(database)?.slice(0, 1) ?? []);
  return {
    allow: [...urls.map(toAllowEntry), ...named],
    env: omitEmpty({
      GOPROXY: urls.map((url) => url.href).join(","),
      GOSUMDB: [database, ...databaseUrls.map((url) => url.href)].join(" "),
      GONOSUMDB: noSumDb,
    }),
  };
}
