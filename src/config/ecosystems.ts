import { z } from "zod";

/** Gives a file of the project, or nothing when there is no such file. */
export type ReadFile = (path: string) => Promise<string | undefined>;

/** Functions, so that only the files needed for a key that is unset are read. */
export interface Project {
  setup(): Promise<string | undefined>;
  verify(): Promise<string | undefined>;
}

/** Gives nothing when the project is of another kind. */
type Ecosystem = (read: ReadFile) => Promise<Project | undefined>;

const table = z.record(z.string(), z.unknown()).catch({});
const manifestSchema = z.object({
  scripts: z.object({ test: z.string().trim() }).catch({ test: "" }),
  dependencies: table,
  devDependencies: table,
  optionalDependencies: table,
  peerDependencies: table,
  workspaces: z.unknown().optional(),
});

const NPM_PLACEHOLDER = /^echo \W?Error: no test specified\W?( *&& *exit 1)?$/;

const npm: Ecosystem = async (read) => {
  const manifest = parseManifest(await read("package.json"));
  if (!manifest) return undefined;
  const { scripts, workspaces, ...dependencies } = manifest;
  return {
    async setup() {
      if (!workspaces && Object.values(dependencies).flatMap(Object.keys).length === 0) return undefined;
      const lockfile = (await read("package-lock.json")) ?? (await read("npm-shrinkwrap.json"));
      // A lockfile written by setup would end up in the agent's pull request.
      return lockfile === undefined ? "npm install --no-package-lock" : "npm ci";
    },
    async verify() {
      return scripts.test === "" || NPM_PLACEHOLDER.test(scripts.test) ? undefined : "npm test";
    },
  };
};

function parseManifest(text: string | undefined): z.output<typeof manifestSchema> | undefined {
  if (text === undefined) return undefined;
  try {
    return manifestSchema.parse(JSON.parse(text.replace(/^\uFEFF/, "")));
  } catch {
    return undefined;
  }
}

/** The first that knows the project decides. */
export const ECOSYSTEMS: Ecosystem[] = [npm];
