import { dirname } from "node:path";
import { useSystemCompilers } from "./installers/ruby.ts";
import type { CondaSource, Name, NpmSource, Recipe } from "./recipe.ts";

const conda = (...packages: CondaSource["packages"]): CondaSource => ({ installer: "micromamba", packages });
const npm = (...packages: NpmSource["packages"]): NpmSource => ({ installer: "npm", packages });

const RUST_TARGET = [
  process.arch === "arm64" ? "aarch64" : "x86_64",
  process.platform === "darwin" ? "apple-darwin" : "unknown-linux-gnu",
].join("-");

/** Valkey numbers its own releases. To its clients, each of them is this Redis. */
const REDIS_OF_VALKEY = "7.2.4";

/** A release becomes LTS in late October. Up to 26 only the even ones did; since then, there is one a year. */
function isNodeLts(major: number, now: Date): boolean {
  if (major < 26 && major % 2 === 1) return false;
  return now.getTime() >= Date.UTC(major < 26 ? 2013 + major / 2 : 2000 + major, 10);
}

/** All that a worker can be made to install. */
export const RECIPES: Record<Name, Recipe> = {
  node: {
    programs: ["node", "npm", "npx", "corepack"],
    source: conda("nodejs"),
    usual: "24",
    isLts: isNodeLts,
    // With this on, every Node 22 starts with a warning, which fails tests that read a program's errors.
    env: ({ version }): Record<string, string> =>
      version?.startsWith("22.") ? { NODE_USE_ENV_PROXY: "0" } : {},
  },
  // The usual versions of npm and pnpm run on Node 18 and later, whichever the repository uses.
  npm: { programs: ["npm", "npx"], runsOn: "node", source: npm("npm"), usual: "10" },
  pnpm: {
    programs: ["pnpm", "pnpx", "pn", "pnx"],
    runsOn: "node",
    source: { ...npm("pnpm"), native: { scope: "@pnpm", file: "pnpm", aliases: ["pnpm"] } },
    usual: "10",
  },
  yarn: {
    programs: ["yarn", "yarnpkg"],
    runsOn: "node",
    source: npm("@yarnpkg/cli-dist", "yarn"),
    usual: "1",
  },
  bun: {
    programs: ["bun", "bunx"],
    source: { ...npm("bun"), native: { scope: "@oven", file: "bin/bun", aliases: ["bun", "bunx"] } },
    hasMinorLines: true,
  },
  deno: { programs: ["deno"], source: conda("deno"), hasMinorLines: true },
  python: {
    programs: ["python3", "python", "pip", "pip3", "python3-config"],
    standIns: { python: "python3" },
    folders: ['"${own%/shims/*}"/versions/*/bin', '"$UV_PYTHON_INSTALL_DIR"/*/bin', "/usr/bin"],
    source: { ...conda("python"), with: ["pip"] },
    usual: "3.13",
    hasMinorLines: true,
    // Otherwise uv insists on the version in .python-version, also when the nearest one was provided.
    env: ({ version }) => ({ ...(version && { UV_PYTHON: version }) }),
  },
  uv: {
    programs: ["uv", "uvx"],
    source: conda("uv"),
    hasMinorLines: true,
    env: () => ({ UV_PYTHON_PREFERENCE: "system", UV_PYTHON_DOWNLOADS: "never" }),
  },
  poetry: {
    programs: ["poetry"],
    // Old versions of Poetry do not run on the newest Python.
    source: { ...conda("poetry"), with: ["python=3.11"] },
    hasMinorLines: true,
    // Otherwise Poetry 1 builds the project's environment on the Python that it runs on itself.
    env: () => ({ POETRY_VIRTUALENVS_PREFER_ACTIVE_PYTHON: "true" }),
  },
  go: {
    programs: ["go", "gofmt"],
    versionArgument: "version",
    folders: ["/usr/local/go/bin", "/usr/lib/go-*/bin"],
    // The package `go` brings conda's compilers. This one has cgo off, which `go test -race` needs.
    source: conda("go-nocgo"),
    hasMinorLines: true,
    env: ({ isInstalled, hasCompiler }) => ({
      GOTOOLCHAIN: "local",
      ...(isInstalled && hasCompiler && { CGO_ENABLED: "1", CC: "cc", CXX: "c++" }),
    }),
  },
  rust: {
    programs: ["cargo", "rustc", "rustdoc", "rustfmt", "cargo-fmt", "cargo-clippy", "clippy-driver"],
    folders: ['"$RUSTUP_HOME"/toolchains/*/bin'],
    // With its suffix, so that a nightly does not count as the release of the same number.
    readVersion: (output) => /^cargo (\S+)/m.exec(output)?.[1],
    // It depends on conda's gcc, but links with the system's `cc`.
    source: { ...conda("rust", `rust-std-${RUST_TARGET}`), alone: true },
    hasMinorLines: true,
  },
  java: {
    // A machine that has only `java` cannot compile.
    programs: [
      "javac",
      "java",
      "jar",
      "jarsigner",
      "javadoc",
      "javap",
      "jdeps",
      "jlink",
      "jshell",
      "keytool",
    ],
    versionArgument: "-version",
    readVersion: (output) => /^javac (?:1\.)?([\d._]+)/m.exec(output)?.[1]?.replace("_", "."),
    folders: ["/usr/lib/jvm/*/bin"],
    source: conda("openjdk"),
    usual: "21",
    isLts: (major) => major === 8 || major === 11 || (major >= 17 && major % 4 === 1),
    // macOS has a stub in /usr/bin, which is part of no JDK.
    env: ({ program }) => ({
      ...(program && program !== "/usr/bin/javac" && { JAVA_HOME: dirname(dirname(program)) }),
    }),
  },
  maven: {
    programs: ["mvn"],
    runsOn: "java",
    source: { ...conda("maven"), alone: true },
    usual: "3",
    hasMinorLines: true,
  },
  gradle: {
    programs: ["gradle"],
    readVersion: (output) => /^Gradle (\S+)/m.exec(output)?.[1],
    runsOn: "java",
    source: { ...conda("gradle"), alone: true },
    usual: "8",
  },
  ruby: {
    programs: ["ruby", "gem", "bundle", "bundler", "rake", "irb", "erb", "rdoc"],
    source: { ...conda("ruby"), adapt: useSystemCompilers },
    usual: "3.4",
    hasMinorLines: true,
    // Bundler would write to Ruby's own folder.
    env: ({ isInstalled }) => ({ ...(isInstalled && { BUNDLE_PATH: "~/.bundle/gems" }) }),
  },
  // CMake 4 refuses the many projects that name a minimum below 3.5.
  cmake: { programs: ["cmake", "ctest", "cpack"], source: conda("cmake"), usual: "3", hasMinorLines: true },
  ninja: { programs: ["ninja"], source: conda("ninja"), hasMinorLines: true },
  make: { programs: ["make"], source: conda("make"), hasMinorLines: true },
  just: { programs: ["just"], source: conda("just"), hasMinorLines: true },
  postgres: {
    programs: [
      "postgres",
      "initdb",
      "pg_ctl",
      "pg_isready",
      "pg_config",
      "pg_dump",
      "pg_dumpall",
      "pg_restore",
      "pgbench",
      "psql",
      "createdb",
      "createuser",
      "dropdb",
      "dropuser",
    ],
    folders: ["/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin", "/usr/libexec/postgresql*"],
    isServer: true,
    source: conda("postgresql"),
    usual: "17",
  },
  redis: {
    programs: ["redis-server", "redis-cli"],
    standIns: { "redis-server": "valkey-server", "redis-cli": "valkey-cli" },
    readVersion: (output) =>
      /^Redis server v=(\S+)/m.exec(output)?.[1] ?? (/ v=\d/.test(output) ? REDIS_OF_VALKEY : undefined),
    isServer: true,
    source: conda("redis-server"),
    usual: "7",
  },
  mysql: {
    programs: ["mysqld", "mysql", "mysqladmin", "mysqldump", "mysqlimport", "mysql_tzinfo_to_sql"],
    // MariaDB has a `mysqld` too, but is set up in another way.
    readVersion: (output) => (/MariaDB/i.test(output) ? undefined : / Ver ([\d.]+)/.exec(output)?.[1]),
    isServer: true,
    source: conda("mysql-server", "mysql-client"),
    usual: "8",
  },
};
