import { type FileReader, readConfig } from "../git/config-file.ts";

export const MAX_SUBMODULES = 200;
export const MAX_NESTING = 8;

/** `names` has the name of the submodule at each path. */
export async function readGitmodules(mirror: FileReader, commit: string | undefined) {
  const config = commit ? await readConfig(mirror, commit, ".gitmodules") : new Map<string, string>();
  const names = [...config].flatMap(([key, path]) => {
    const name = /^submodule\.(.+)\.path$/.exec(key)?.[1];
    return name ? [[path.replace(/\/+$/, ""), name] as const] : [];
  });
  return {
    names: new Map(names),
    get: (name: string, key: string) => config.get(`submodule.${name}.${key}`),
  };
}
