import type { EnvVars } from "../contract.ts";
import type { Registries } from "./shared.ts";
import { findCargoRegistries } from "./cargo.ts";
import { findGoRegistries } from "./go.ts";
import { findNodeRegistries } from "./node.ts";
import { findPythonRegistries } from "./python.ts";

/** Asks the package managers of this machine where they download from. None of this uses the network. */
export async function findRegistries(hostEnv: EnvVars): Promise<Required<Registries>> {
  const finders = [findNodeRegistries, findPythonRegistries, findCargoRegistries, findGoRegistries];
  const found = await Promise.all(finders.map((find) => find(hostEnv)));
  return {
    allow: found.flatMap(({ allow }) => allow),
    hostFinders: found.flatMap(({ hostFinders = [] }) => hostFinders),
    env: Object.fromEntries(found.flatMap(({ env }) => Object.entries(env))),
    files: found.flatMap(({ files = [] }) => files),
  };
}
