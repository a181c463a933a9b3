import type { Environment } from "../contract.ts";
import type { Registries } from "./shared.ts";
import { cargo } from "./cargo.ts";
import { go } from "./go.ts";
import { node } from "./node.ts";
import { python } from "./python.ts";

/** Asks the package managers of this machine where they download from. None of this uses the network. */
export async function findRegistries(host: Environment): Promise<Required<Registries>> {
  const found = await Promise.all([node, python, cargo, go].map((find) => find(host)));
  return {
    allow: found.flatMap(({ allow }) => allow),
    onward: found.flatMap(({ onward = [] }) => onward),
    env: Object.fromEntries(found.flatMap(({ env }) => Object.entries(env))),
    files: found.flatMap(({ files = [] }) => files),
  };
}
