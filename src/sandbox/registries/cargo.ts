import { join } from "node:path";
import { entriesOf } from "../../config/toml.ts";
import type { Environment } from "../contract.ts";
import { entryFor, type Registries, settingsIn, urlsIn } from "./asking.ts";

/** Cargo takes no source from a variable, but reads settings in every folder above the checkout. */
const SETTINGS = "/.cargo/config.toml";

/** Cargo has no stable command that prints its settings, or its default. */
export async function cargo(host: Environment): Promise<Registries> {
  const home = host.CARGO_HOME ?? join(host.HOME ?? "/", ".cargo");
  const text = (await settingsIn(join(home, "config"))) || (await settingsIn(join(home, "config.toml")));
  const settings = new Map(entriesOf(text).map(({ key, values }) => [key.join("."), values[0] ?? ""]));
  for (const [variable, value = ""] of Object.entries(host)) {
    const name = /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(variable)?.[1];
    if (name) settings.set(`registries.${name.toLowerCase().replaceAll("_", "-")}.index`, value);
  }

  const allow: string[] = [];
  const lines: string[] = [];
  for (const [key, value] of settings) {
    if (/^source\.[\w-]+\.replace-with$/.test(key)) {
      // A replacement that is a folder of the host is not in the sandbox.
      const known = settings.has(`source.${value}.registry`) || settings.has(`registries.${value}.index`);
      if (known) lines.push(`${key} = ${JSON.stringify(value)}\n`);
    }
    const [url] = urlsIn([value.replace(/^sparse\+/, "")]);
    if (!url || !/^(source\.[\w-]+\.registry|registries\.[\w-]+\.index)$/.test(key)) continue;
    allow.push(entryFor(url));
    lines.push(`${key} = "${value.startsWith("sparse+") ? "sparse+" : ""}${url.href}"\n`);
  }
  return { allow, env: {}, files: lines.length > 0 ? [{ target: SETTINGS, text: lines.join("") }] : [] };
}
