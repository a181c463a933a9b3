import type { Environment } from "../contract.ts";
import { ask, entryFor, type Registries, urlsIn, variables } from "./shared.ts";

export async function go(host: Environment): Promise<Registries> {
  const answer = await ask(host, "go", ["env", "GOPROXY", "GOSUMDB", "GONOSUMDB"]);
  const [proxies = "", sums = "", unsummed] = answer.split("\n");
  const urls = urlsIn(proxies.split(/[,|]/));
  // The checksum database is a name, perhaps with a key, and perhaps then a URL.
  const [database = "", address] = sums.split(" ");
  const own = urlsIn([address]);
  const named = own.length > 0 ? own.map(entryFor) : (/^[\w-]+(\.[\w-]+)+/.exec(database)?.slice(0, 1) ?? []);
  return {
    allow: [...urls.map(entryFor), ...named],
    env: variables({
      GOPROXY: urls.map((url) => url.href).join(","),
      GOSUMDB: [database, ...own.map((url) => url.href)].join(" "),
      GONOSUMDB: unsummed,
    }),
  };
}
