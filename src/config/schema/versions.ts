import semver from "semver";

/** The version of a tool that is needed when the repository names none. */
export const ANY_VERSION = "*";

const MAX_LENGTH = 200;

/** Node's lines with long-term support, in order. The first is Node 4, and each even number has one. */
const NODE_LINES = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton".split(" ");

/** The system that an image is built on, as in the tag `16-alpine`. */
const SYSTEM = String.raw`(?:alpine[\d.]*|slim|debian|buster|bullseye|bookworm|trixie|focal|jammy|noble|oracle(?:linux\d*)?)`;
const LATEST = new RegExp(`^(latest|stable|current|node|innovation|${SYSTEM})$`);
const SYSTEM_SUFFIX = new RegExp(`(-${SYSTEM})+$`);

/** A tool's own name before its version. Another implementation, such as PyPy or JRuby, is not the tool. */
const OWN_NAME = /^(node(js)?|bun|deno|c?python|go|rust|ruby|java|jdk)[-@ ]?(?=v?\d)/;
/** A maker of Java, as in `temurin-21.0.2+13` and `openjdk64-17`. */
const JAVA_MAKER =
  /^(temurin|(adopt)?openjdk|zulu|corretto|liberica|microsoft|oracle|semeru|sapmachine)[a-z\d]*-([a-z][a-z\d]*-)*(?=\d)/;
/** Groups: the numbers, and what marks a build of them, such as `.x`, `rc1`, `u392`, `-tem` or `+sha512.0f`. */
const ONE_VERSION =
  /^(?:==?\s*)?v?(\d{1,6}(?:\.\d{1,6}){0,2})((?:\.[\dx*]+)*(?:(?:a|b|rc|beta|u|p|_)\d+|t)?(?:-[a-z][\w.-]*)?(?:\+[\w.-]+)?)$/;
const PRERELEASE = /^-(alpha|beta|rc)[.-]?\d+/;

/**
 * Reads a version as people and version files write it, and gives a range of npm's semver, `lts` or `latest`.
 * Gives nothing for other text, such as `nightly` or a path. `name` is the tool or service.
 */
export function normalizeVersion(written: string, name?: string): string | undefined {
  if (written.length > MAX_LENGTH) return undefined;
  const text = written.normalize("NFKC").trim().toLowerCase().replace(SYSTEM_SUFFIX, "");
  if (/^(\*|x|any)$/.test(text)) return ANY_VERSION;
  if (LATEST.test(text)) return "latest";
  const line = NODE_LINES.indexOf(text.replace(/^lts[/-]/, ""));
  if (line >= 0) return String(4 + 2 * line);
  if (/^lts(\/(\*|[a-z]+))?$/.test(text)) return "lts";

  const bare = text.replace(JAVA_MAKER, "").replace(OWN_NAME, "");
  const [, numbers, build = ""] = ONE_VERSION.exec(bare) ?? [];
  if (!numbers) return toRange(bare);
  // Java 8 was called 1.8.
  const version = (name === "java" ? numbers.replace(/^1\.([5-9])\b.*/, "$1") : numbers).replaceAll(
    /\b0+(?=\d)/g,
    "",
  );
  return semver.valid(version + (PRERELEASE.exec(build)?.[0] ?? "")) ?? version;
}

/** Also reads the ranges of Python and Ruby, such as `>=3.9, <4` and `~=3.10`. */
function toRange(text: string): string | undefined {
  // With a bare comma, `3,12` could be a list or a decimal number.
  if (!/^[v\d<>=!~^][\dvx\s.,*<>=!~^|+-]*$/.test(text) || /,\s*\d/.test(text)) return undefined;
  const range = text
    .replace(/^(\d[\d.]*)\+$/, ">=$1")
    // Semver has no way to leave out one version.
    .replaceAll(/!=\s*[\d.*]+/g, "")
    .replaceAll(/~[=>]\s*(\d+\.\d+)(\.\d+)?/g, (_, minor: string, patch?: string) =>
      patch ? `~${minor}${patch}` : `^${minor}`,
    )
    .replaceAll(/===?|v(?=\d)/g, "")
    .replaceAll(/[\s,]+/g, " ")
    .replaceAll(/(?<=[<>=~^]) /g, "")
    .trim();
  return /\d/.test(range) && semver.validRange(range) ? range : undefined;
}
