import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { EnvVars } from "../../sandbox/contract.ts";
import { withoutRepository } from "./repository.ts";

/** Variables in which `npm run` and `npx` describe the package that started us. */
const OWN_PACKAGE_VARIABLES = /^(npm_(package_|lifecycle_|config_local_prefix$)|INIT_CWD$|(OLD)?PWD$)/;
// This file runs from dist/src/worktrees/local.
const ROOT = resolve(fileURLToPath(new URL("../../../..", import.meta.url)));

/** The user's variables, without those that point at their own repository or at Coppice's packages. */
export function buildUserEnvironment(host: EnvVars): Record<string, string> {
  const ours = [join(ROOT, "node_modules/.bin")];
  if (basename(dirname(ROOT)) === "node_modules") ours.push(join(dirname(ROOT), ".bin"));
  const PATH = host.PATH?.split(":")
    .filter((folder) => !ours.includes(resolve(folder)))
    .join(":");
  return Object.fromEntries(
    Object.entries({ ...withoutRepository(host), PATH }).flatMap(([name, value]) =>
      value === undefined || OWN_PACKAGE_VARIABLES.test(name) ? [] : [[name, value]],
    ),
  );
}
