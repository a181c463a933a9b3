import { z } from "zod";
import { tryOrUndefined } from "../../text/errors.ts";
import type { EnvVars } from "../contract.ts";
import { GO_VARIABLES, runTool, toAllowEntry, type Registries, parseUrls, omitEmpty } from "./shared.ts";

/** One entry of GOPROXY, without credentials. An invalid one becomes `off`: with no entry, Go uses its public proxy. */
function cleanProxy(entry: string): string {
  if (/^(\w*|file:\/\/\/[^?]*)$/.test(entry)) return entry;
  return parseUrls([entry.includes(":/") ? entry : `https://${entry}`])[0]?.href ?? "off";
}

export async function findGoRegistries(hostEnv: EnvVars): Promise<Registries> {
  const output = await runTool(hostEnv, "go", ["env", "-json", ...GO_VARIABLES]);
  const settings = tryOrUndefined(() => z.record(z.string(), z.string()).parse(JSON.parse(output))) ?? {};
  const { GOPROXY = "", GOSUMDB = "", GOPRIVATE, GONOPROXY, GONOSUMDB } = settings;
  const proxies = GOPROXY.replaceAll(/[^,|]+/g, (entry) => cleanProxy(entry.trim()));
  // The checksum database is a name, perhaps with a key, and perhaps then a URL.
  const [database = "", address] = GOSUMDB.split(" ");
  const databaseUrls = parseUrls([address]);
  const named =
    databaseUrls.length > 0
      ? databaseUrls.map(toAllowEntry)
      : (/^[\w-]+(\.[\w-]+)+/.exec(database)?.slice(0, 1) ?? []);
  return {
    allow: [...parseUrls(proxies.split(/[,|]/)).map(toAllowEntry), ...named],
    env: omitEmpty({
      GOPROXY: proxies,
      GOSUMDB: [database, ...databaseUrls.map((url) => url.href)].join(" "),
      GOPRIVATE,
      // These default to GOPRIVATE. If they were set, Go would ignore a repository's own GOPRIVATE.
      ...(GONOPROXY !== GOPRIVATE && { GONOPROXY }),
      ...(GONOSUMDB !== GOPRIVATE && { GONOSUMDB }),
    }),
  };
}
