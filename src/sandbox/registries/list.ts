import { existsSync } from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { EnvVars } from "../contract.ts";
import { findCargoRegistries } from "./cargo.ts";
import { findDenoRegistries } from "./deno.ts";
import { findGoRegistries } from "./go.ts";
import { findJavaRegistries } from "./java.ts";
import { findNodeRegistries } from "./node.ts";
import { findPythonRegistries } from "./python.ts";
import { type Registries, SECRET_VARIABLE } from "./shared.ts";

/** Not npm: the worker's own has the operator's settings, and another knows no more than it. */
const FINDERS = [
  { find: findNodeRegistries, programs: ["pnpm", "yarn"] },
  { find: findDenoRegistries, programs: ["deno"] },
  { find: findPythonRegistries, programs: ["python3", "uv", "poetry"] },
  { find: findCargoRegistries, programs: ["cargo"] },
  { find: findGoRegistries, programs: ["go"] },
  { find: findJavaRegistries, programs: ["java", "mvn", "gradle"], runsNothing: true },
];
const MAX_REMEMBERED = 200;

const TOOL_VARIABLE =
  /^(HOME|GO[A-Z\d]+|(XDG|NPM_CONFIG|PNPM|YARN|COREPACK|JSR|PIP|UV|PYENV|CARGO|RUSTUP)_\w+|\w+_PROXY)$/i;

/** A repository chooses the version of its tools, so they are not run with the worker's secrets. */
const keepToolVariables = (hostEnv: EnvVars): EnvVars =>
  Object.fromEntries(
    Object.entries(hostEnv).filter(([name]) => TOOL_VARIABLE.test(name) && !SECRET_VARIABLE.test(name)),
  );

/** Where two set the same thing, the later one wins. */
function merge(found: Registries[]) {
  const files = found.flatMap((it) => it.files ?? []);
  const withJava = found.flatMap(({ java }) => java ?? []).toReversed();
  const mirrors = withJava.flatMap((it) => it.mirrors);
  return {
    allow: found.flatMap(({ allow }) => allow),
    hostFinders: found.flatMap(({ hostFinders = [] }) => hostFinders),
    env: Object.fromEntries(found.flatMap(({ env }) => Object.entries(env))),
    files: [...new Map(files.map((file) => [file.target, file])).values()],
    mirrors:
      withJava.length > 0
        ? mirrors.filter((it, at) => mirrors.findIndex(({ id }) => id === it.id) === at)
        : undefined,
  };
}

/**
 * Asks the package managers where they download from: this machine's, and those in `toolFolders`, which a launch has
 * first on PATH. Each is asked once. None of this uses the network.
 */
export function createRegistryFinder(hostEnv: EnvVars) {
  const answers = new LRUCache<string, Promise<Registries>>({ max: MAX_REMEMBERED });
  function ask({ find, runsNothing }: (typeof FINDERS)[number], folders: string[]): Promise<Registries> {
    const PATH = [...folders, hostEnv.PATH].filter(Boolean).join(":") || undefined;
    const key = `${find.name} ${PATH}`;
    const env = folders.length === 0 || runsNothing ? hostEnv : keepToolVariables(hostEnv);
    const answer = answers.get(key) ?? find({ ...env, PATH });
    answers.set(key, answer);
    return answer;
  }

  return async (toolFolders: string[] = []) => {
    const ofTools = FINDERS.flatMap((finder) => {
      const folders = toolFolders.filter((it) => finder.programs.some((name) => existsSync(join(it, name))));
      return folders.length > 0 ? [ask(finder, folders)] : [];
    });
    // The machine's come last, since the operator's settings may lie in their installations.
    return merge(await Promise.all([...ofTools, ...FINDERS.map((finder) => ask(finder, []))]));
  };
}
