import { posix } from "node:path";

/** One kind of lockfile. */
export interface LockFormat {
  syntax: "json" | "toml" | "indented";
  /** A shell command for the lockfile's folder. It repairs the file, and keeps the versions that are in it. */
  command: string;
  /** Finds the name and version of each locked package. Absent if the manifest decides the versions. */
  pins?: RegExp;
  /** Finds the paths of the other files that the result depends on. */
  reads: RegExp;
}

const NODE_FILES =
  /(^|\/)(package\.json|\.npmrc|\.yarnrc(\.yml)?|\.yarn\/.*|pnpm-workspace\.yaml|\.pnpmfile\.[cm]js|bunfig\.toml|deno\.jsonc?)$|\.(tgz|patch)$/;

const node = (syntax: LockFormat["syntax"], command: string, pins: RegExp) => ({
  syntax,
  command,
  pins,
  reads: NODE_FILES,
});

const toml = (command: string): LockFormat => ({
  syntax: "toml",
  command,
  pins: /^name = "(.+)"\nversion = "(.+)"$/gm,
  reads: /\.(toml|whl)$|(^|\/)(setup\.(py|cfg)|\.python-version)$/,
});

const npm = node(
  "json",
  // Without a prefix, npm would lock the workspace that the folder lies in.
  "npm install --prefix . --package-lock --package-lock-only --ignore-scripts --no-audit --no-fund",
  /^[ \t]+"(?:[^"\n]*node_modules\/)?([^"\n]{1,300})": \{\n(?:[ \t]+"name": .*\n)?[ \t]+"version": "(.+)"/gm,
);

const FORMATS = new Map<string, LockFormat>(
  Object.entries({
    "package-lock.json": npm,
    "npm-shrinkwrap.json": npm,
    "pnpm-lock.yaml": node(
      "indented",
      "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
      /^ {2}'?\/?(@?[^@\s]+)[@/](\d[^\s(:'_]*)/gm,
    ),
    // Yarn 1 cannot lock without installing.
    "yarn.lock": node(
      "indented",
      `if grep -q '^__metadata:' yarn.lock
      then YARN_ENABLE_IMMUTABLE_INSTALLS=false YARN_ENABLE_SCRIPTS=false yarn install --mode=update-lockfile
      else yarn install --ignore-scripts --ignore-engines --non-interactive; fi`,
      /^"?(@?[^@\s]+)@.*:\n {2}version:? "?([^"\s]+)/gm,
    ),
    "bun.lock": node(
      "json",
      "bun install --lockfile-only --ignore-scripts",
      /^ {4}"[^"\n]+": \["(@?[^@"\n]+)@([^"\n]+)"/gm,
    ),
    "deno.lock": node(
      "json",
      "deno install --frozen=false",
      /^ +"(@?[^@"\n]+)@(\d[^"_\n]*)(?:_[^"\n]*)?": \{/gm,
    ),
    "uv.lock": toml("unset UV_FROZEN UV_LOCKED; uv lock"),
    "poetry.lock": toml(
      "if poetry --version | grep -q 'version 1[.]'; then poetry lock --no-update; else poetry lock; fi",
    ),
    "Cargo.lock": toml("cargo update --workspace"),
    // Only go.sum is taken, so it must not be that of another go.mod.
    "go.sum": {
      syntax: "indented",
      command: `before=$(go mod edit -json | sort) && go mod tidy &&
        { [ "$before" = "$(go mod edit -json | sort)" ] || { echo 'go mod tidy changes go.mod too.'; false; }; }`,
      reads: /\.go$|(^|\/)go\.(mod|work)$/,
    },
  }),
);

export const findLockFormat = (path: string) => FORMATS.get(posix.basename(path));

export const canLock = (path: string) => findLockFormat(path) !== undefined;
