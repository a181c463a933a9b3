// The parts that decide what is checked, in files that are mostly about something else.
import { entriesOf, get, listOf, type Part, rewrite, stringsOf, tokens, toTable, whole } from "./parts.ts";

/** The tokens from `start` to the brace that closes the first one opened. */
function takeBlock(all: string[], start: number): string[] {
  let [end, depth] = [start, 0];
  while (end < all.length) {
    const token = all[end++];
    if (token === "{") depth++;
    if (token === "}" && --depth <= 0) break;
  }
  return all.slice(start, end);
}

/** The `test` block of Vite's config. If it is built from other code in the file, all of the file. */
export const viteTests: Part = (text) => {
  const all = tokens(text);
  const isKey = (token: string, index: number) => token === "test" && all[index + 1] !== "(";
  const start = all.findIndex(isKey);
  if (start < 0) return undefined;
  const block = takeBlock(all, start);
  const declared = new Set(all.filter((_, index) => /^(const|let|var|function)$/.test(all[index - 1] ?? "")));
  const usesOtherCode = block.some((token, index) => declared.has(token) && block[index + 1] !== ":");
  const isOnlyBlock = block[2] === "{" && all.findLastIndex(isKey) < start + block.length;
  return isOnlyBlock && !usesOtherCode ? block : all;
};

/** A plain list of Vitest's projects may grow. */
export const vitestProjects: Part = (text, path) => {
  const all = tokens(text);
  const isPlainList = all.every((token) => token !== ":" && token !== "." && !token.startsWith('"!'));
  return isPlainList ? new Set(all) : whole(text, path);
};

const NOT_ABOUT_CHECKING =
  /^(paths|outDir|declaration\w*|\w*[sS]ourceMap|incremental|tsBuildInfoFile|target|lib|types)$/;

export const tsconfig: Part = (text) => {
  const config = rewrite(whole(text, ".json"), (key, value) => {
    if (key === "include" || key === "files") return new Set(stringsOf(value));
    return NOT_ABOUT_CHECKING.test(key) ? undefined : value;
  });
  return { ...toTable(entriesOf(config)), references: new Set(stringsOf(get(config, "references"))) };
};

export const cargoManifest: Part = (text, path) => {
  const manifest = whole(text, path);
  const entries = [
    "lints",
    "workspace.lints",
    "workspace.default-members",
    "package.autotests",
    ...["dev", "test"].flatMap((name) => [
      `profile.${name}.debug-assertions`,
      `profile.${name}.overflow-checks`,
    ]),
  ].map((name): [string, unknown] => [name, get(manifest, ...name.split("."))]);
  for (const kind of ["lib", "bin", "test"])
    for (const target of listOf(get(manifest, kind))) {
      const name = `${kind} ${kind === "lib" ? "" : stringsOf(get(target, "name")).join()}`;
      for (const key of ["test", "doctest", "harness"])
        if (get(target, key) === false) entries.push([`${name} ${key}`, false]);
      if (kind === "test") entries.push([`${name} features`, get(target, "required-features")]);
    }
  return toTable(entries);
};

const MAVEN_PLUGIN = /surefire|failsafe|jacoco|checkstyle|pmd|spotbugs|spotless/;
const MAVEN_PROPERTY = /^(skip(Tests|ITs|Exec)|test|testFailureIgnore|(excludedG|g)roups|maven\.test\..*)$/;

/** A version, even inside a plugin's config, is a dependency. */
const withoutVersions = (value: unknown) =>
  rewrite(value, (key, inner) => (key === "version" ? undefined : inner));

export const mavenProject: Part = (text, path) => {
  const found: [string, unknown][] = [];
  const visit = (value: unknown, place: string) => {
    for (const [key, inner] of entriesOf(value)) {
      const isProperty = MAVEN_PROPERTY.test(key) || (MAVEN_PLUGIN.test(key) && !/version/i.test(key));
      if ((isProperty && place.endsWith("/properties")) || /^test(Ex|In)cludes$/.test(key))
        found.push([`${place}/${key}`, inner]);
      for (const item of listOf(inner)) {
        const id = stringsOf(get(item, "artifactId") ?? get(item, "id")).join();
        if (key === "plugin" && MAVEN_PLUGIN.test(id))
          for (const name of ["configuration", "executions"])
            found.push([`${place}/${id}/${name}`, withoutVersions(get(item, name))]);
        else visit(item, `${place}/${key}${key === "project" ? "" : id}`);
      }
    }
  };
  visit(whole(text, path), "");
  return toTable(found);
};

const GRADLE_CHECK =
  /\b(test|\w*Test|check|checkstyle\w*|jacoco\w*|pmd|spotbugs|spotless|detekt|ktlint|lint)\b/;

const GRADLE_DEPENDENCY = /^(toolVersion =|\w*([iI]mplementation|[rR]untimeOnly|[cC]ompileOnly)\b)/;

/** The statements and blocks that name a task which tests or checks. */
export const gradleBuild: Part = (text) => {
  const kept: string[] = [];
  let block: { depth: number; isKept: boolean } | undefined;
  let depth = 0;
  const code = text.replaceAll(/^[ \t]*(\/\*[^]*?(\*\/|$(?![^]))|#.*)/gm, "");
  for (const line of code.split("\n").map(tokens)) {
    const written = line.join(" ");
    if (/^(dependencies|plugins|repositories)\b/.test(written)) block ??= { depth, isKept: false };
    else if (
      /ignoreFailures|excludedTaskNames/.test(written) ||
      (GRADLE_CHECK.test(written) && !/version/i.test(written))
    )
      block ??= { depth, isKept: true };
    if (block?.isKept && !GRADLE_DEPENDENCY.test(written)) kept.push(...line);
    for (const token of line) depth += Number(token === "{") - Number(token === "}");
    if (block && depth <= block.depth) block = undefined;
  }
  return kept.length > 0 ? kept : undefined;
};
