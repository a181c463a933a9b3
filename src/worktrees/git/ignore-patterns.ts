/** Tools' output, under names that no project gives to its own files. */
const CACHES = [
  "node_modules/",
  ".pnpm-store/",
  "**/.yarn/install-state.gz",
  "**/.yarn/unplugged/",
  ".eslintcache",
  ".stylelintcache",
  "*.tsbuildinfo",
  ".nyc_output/",
  "**/coverage/lcov.info",
  "**/coverage/lcov-report/",
  "**/coverage/clover.xml",
  "**/coverage/coverage-final.json",
  "**/coverage/tmp/coverage-*.json",
  ".parcel-cache/",
  ".next/",
  "**/.turbo/cache/",
  "__pycache__/",
  ".venv/",
  "*.egg-info/",
  ".pytest_cache/",
  ".mypy_cache/",
  ".ruff_cache/",
  ".hypothesis/",
  ".tox/",
  ".nox/",
  ".coverage",
  ".gradle/",
  ".kotlin/",
  "cmake-build/",
  "cmake-build-*/",
  "CMakeFiles/",
  "CMakeCache.txt",
  "**/Testing/Temporary/",
  ".phpunit.cache/",
  ".phpunit.result.cache",
];

/** The folder that a build tool makes beside its manifest. */
const BUILD_FOLDERS = new Map([
  ["Cargo.toml", "target"],
  ["pom.xml", "target"],
  ["build.gradle", "build"],
  ["build.gradle.kts", "build"],
  ["settings.gradle", "build"],
  ["settings.gradle.kts", "build"],
]);

const PACKAGES = "/node_modules/";

/** A pattern that matches only this path. A pattern cannot contain a line break, so a wildcard stands for one. */
export function toIgnorePattern(path: string): string {
  return `/${path.replaceAll(/[\\*?[ ]/g, "\\$&").replaceAll(/[\r\n]/g, "?")}`;
}

export const parsePatterns = (text: string) => text.split(/\r?\n/).filter((line) => /^[^#]/.test(line));

/** Ignore patterns for tools' output in a checkout that tracks these `paths`. */
export function toolOutputPatterns(paths: string[]): string[] {
  const built = [];
  // Tests of resolvers and bundlers have such folders as fixtures.
  const fixtures = new Set<string>();
  for (const path of paths) {
    const start = path.lastIndexOf("/") + 1;
    const name = BUILD_FOLDERS.get(path.slice(start));
    if (name) built.push(`${path.slice(0, start)}${name}/`);
    const end = path.indexOf(PACKAGES);
    if (end > 0) fixtures.add(path.slice(0, end) + PACKAGES);
  }
  // Only at the top, since each folder of sources has a CMakeLists.txt too.
  if (paths.includes("CMakeLists.txt")) built.push("build/");
  const unused = [...new Set(built)].filter((folder) => !paths.some((path) => path.startsWith(folder)));
  return [
    ...CACHES,
    ...unused.map(toIgnorePattern),
    ...[...fixtures].map((folder) => `!${toIgnorePattern(folder)}`),
  ];
}
