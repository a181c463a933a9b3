import { posix } from "node:path";

/** How a file's lines group: by indentation, under `[sections]`, or under headings. */
export type Syntax = "code" | "sections" | "prose" | "changelog";

export const isProse = (syntax: Syntax) => syntax === "prose" || syntax === "changelog";

const CHANGELOG =
  /^((change[-_]?log|release[-_ ]?notes)([-_.][\w.-]*)?|(changes|history|news|releases)([-_.]v?\d[\w.]*)?)\.(md|mdx|markdown|rst|txt|adoc|rdoc|org)$/i;
/** With no extension, `history` or `news` may well be a script. */
const BARE_CHANGELOG =
  /^([Cc]hange[Ll]og|(CHANGELOG|CHANGES|HISTORY|NEWS|RELEASES|RELEASE[-_]?NOTES)([-_.][\d.]+)?|Changes)$/;
const IN_NOTES_FOLDER = /(^|\/)(changelogs?|release[-_]?notes)\/[^/]+\.(md|rst|txt|adoc)$/i;
const LOCKFILE =
  /([.-]lock\.(json|ya?ml|hcl)|\.(lock|lockb|lockfile)|^(npm-shrinkwrap\.json|go(\.work)?\.sum|Package\.resolved|pylock\.(.+\.)?toml))$/;

export function isChangelog(path: string): boolean {
  const name = posix.basename(path);
  return CHANGELOG.test(name) || BARE_CHANGELOG.test(name) || IN_NOTES_FOLDER.test(path);
}

export const isLockfile = (path: string) => LOCKFILE.test(posix.basename(path));

export const isJson = (path: string) => /\.(jsonc?|webmanifest|code-workspace|babelrc|swcrc)$/.test(path);

export function getSyntax(path: string): Syntax {
  if (isChangelog(path)) return "changelog";
  if (/\.(md|mdx|markdown|rst)$/i.test(path)) return "prose";
  return /(\.(toml|ini|cfg|editorconfig|gitmodules)|Pipfile)$/.test(path) ? "sections" : "code";
}
