import semver from "semver";
import { entriesUnder, parseToml } from "../../config/read/toml.ts";
import { normalizeVersion } from "../../config/schema/versions.ts";
import { parsePackage } from "./files.ts";
import { forTool, listLines, type VersionFile, type Written } from "./version-file.ts";

const GRADLE_WRAPPER = "gradle/wrapper/gradle-wrapper.properties";

const atLeast = (version: string | undefined) => version && `>=${version}`;

function parsePyproject(text: string): Written[] {
  const entries = parseToml(text);
  const get = (...key: string[]) => entriesUnder(entries, ...key)[0]?.values[0];
  return [
    ["python", get("project", "requires-python")],
    ["python", get("tool", "poetry", "dependencies", "python")],
    ["uv", get("tool", "uv", "required-version")],
    ["poetry", get("tool", "poetry", "requires-poetry")],
  ];
}

function findRustVersion(text: string): string | undefined {
  const entries = parseToml(text);
  const own = [...entriesUnder(entries, "workspace", "package"), ...entriesUnder(entries, "package")];
  return atLeast(own.find(({ key }) => key.at(-1) === "rust-version")?.values[0]);
}

const findGoVersion = (text: string) => atLeast(/^go[ \t]+(\d[\d.]*)/m.exec(text)?.[1]);

/** The releases that install from each format of a lockfile, and do not rewrite it. */
const PNPM_FORMATS = new Map([
  ["5.3", "6"],
  ["5.4", "7"],
  ["6.0", "8"],
  ["6.1", "8"],
  ["9.0", "9 || 10"],
]);
const YARN_FORMATS = new Map([
  ["4", "2"],
  ["5", "3.1"],
  ["6", "3"],
  ["8", ">=4 <4.14"],
  ["9", "4.14"],
]);

const findPnpmVersion = (text: string) =>
  PNPM_FORMATS.get(/^lockfileVersion: ['"]?([\d.]+)/m.exec(text)?.[1] ?? "");

function findYarnVersion(text: string): string | undefined {
  const format = /^__metadata:\r?\n +version: (\d+)/m.exec(text)?.[1];
  if (format) return YARN_FORMATS.get(format) ?? ">=4.15";
  return text.includes("yarn lockfile v1") ? "1" : undefined;
}

/** Poetry 2 refuses some projects that Poetry 1 installs, such as one whose own package is missing. */
const findPoetryVersion = (text: string) => /^# .{0,60} by Poetry (\d+)\./.exec(text)?.[1];

/** The version in the name of the archive that a wrapper downloads. */
const findDistribution = (text: string) =>
  /-(\d[\d.]{0,20}(?:-rc-\d+)?)-(?:bin|all)\./.exec(
    listLines(text).find((line) => line.startsWith("distributionUrl")) ?? "",
  )?.[1];

/** A compiler builds for its own release and for earlier ones. */
function findMavenRelease(text: string): string | undefined {
  const release = /<(?:maven\.compiler\.(?:release|source|target)|java\.version|release)>([\d.]+)</.exec(
    text,
  )?.[1];
  return atLeast(release && normalizeVersion(release, "java"));
}

const findJavaToolchain = (text: string) =>
  /(?:JavaLanguageVersion\.of|jvmToolchain)\((\d+)\)/.exec(text)?.[1];

/** Gradle does not start on a Java that is newer than itself. Each row has a release, and the Javas that it runs on. */
const JAVA_FOR_GRADLE = [
  [">=9.1", ">=17"],
  [">=9", ">=17 <=24"],
  [">=8.5", ">=8 <=21"],
  [">=7.3", ">=8 <=17"],
  [">=5", ">=8 <=11"],
  ["*", "8"],
] as const;

function findJavaForGradle(text: string): string | undefined {
  const gradle = semver.coerce(findDistribution(text));
  return gradle ? JAVA_FOR_GRADLE.find(([range]) => semver.satisfies(gradle, range))?.[1] : undefined;
}

/** The options that ctest is given need 3.21. CMake 4 refuses a project that was written for less than 3.5. */
function findCmakeVersion(text: string): string {
  const [, least = "3.21", most = least] =
    /^[ \t]*cmake_minimum_required[ \t]*\(\s*VERSION\s+(\d+(?:\.\d+){0,3})(?:\.\.\.([\d.]+))?/im.exec(text) ??
    [];
  const isBelow = (version: string, limit: string) => semver.lt(semver.coerce(version) ?? limit, limit);
  if (isBelow(most, "3.5.0")) return ">=3.21 <4";
  return `>=${isBelow(least, "3.21.0") ? "3.21" : least}`;
}

/** Files that say which versions a project works with, in order of rank. */
export const CONSTRAINTS: VersionFile[] = [
  // `engines.pnpm` is often a wide range, of which only a part reads the lockfile.
  forTool("pnpm", "pnpm-lock.yaml", findPnpmVersion),
  forTool("yarn", "yarn.lock", findYarnVersion),
  { path: "package.json", parse: (text) => Object.entries(parsePackage(text).engines) },
  forTool("yarn", ".yarnrc.yml", () => ">=2"),
  { path: "pyproject.toml", parse: parsePyproject },
  forTool("poetry", "poetry.lock", findPoetryVersion),
  forTool("rust", "Cargo.toml", findRustVersion),
  forTool("go", "go.work", findGoVersion),
  forTool("go", "go.mod", findGoVersion),
  forTool("maven", ".mvn/wrapper/maven-wrapper.properties", findDistribution),
  forTool("gradle", GRADLE_WRAPPER, findDistribution),
  { ...forTool("java", "build.gradle", findJavaToolchain), needs: "gradle" },
  { ...forTool("java", "build.gradle.kts", findJavaToolchain), needs: "gradle" },
  { ...forTool("java", GRADLE_WRAPPER, findJavaForGradle), needs: "gradle" },
  forTool("java", "pom.xml", findMavenRelease),
  forTool("cmake", "CMakeLists.txt", findCmakeVersion),
];
