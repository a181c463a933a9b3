// Finds where a Rust test is declared, from the name that its test program prints.
const { existsSync } = require("node:fs");
const paths = require("node:path");
const { readSource } = require("./report.cjs");

/** @typedef {{root: string, kind: "unit" | "test" | "doc"}} Target `root` is its main source file. */
/** @typedef {{file: string, name: string, line?: number, filter: string, isDocTest?: boolean}} Place */

/** @type {Map<string, string>} */
const sources = new Map();

/** @param {string} file */
function read(file) {
  if (!sources.has(file)) sources.set(file, readSource(file));
  return sources.get(file) ?? "";
}

/** `filter` is what makes a test program choose it. @param {Target} target @param {string} printed @returns {Place} */
function locateTest({ root, kind }, printed) {
  if (kind === "doc") return locateDocTest(root, printed);
  const modules = printed.split("::").map((word) => word.replaceAll(/^r#|[^\p{L}\p{N}_]/gu, ""));
  const test = modules.pop();
  let [file, folder, offset] = [root, paths.dirname(root), 0];
  for (const name of modules) {
    const attributes = String.raw`(?:#\[path\s*=\s*"([^"]+)"\]\s*(?:#\[.*\]\s*)*)?`;
    const declaration = new RegExp(String.raw`${attributes}(?:pub\S*\s+)?\bmod\s+(?:r#)?${name}\s*([;{])`);
    const match = declaration.exec(read(file).slice(offset));
    const [, path, opening] = match ?? [];
    const candidates = path
      ? [paths.resolve(offset ? folder : paths.dirname(file), path)]
      : [paths.join(folder, `${name}.rs`), paths.join(folder, name, "mod.rs")];
    const found = opening === "{" ? undefined : candidates.find((each) => existsSync(each));
    folder =
      found && (path || paths.basename(found) === "mod.rs") ? paths.dirname(found) : paths.join(folder, name);
    [file, offset] = found ? [found, 0] : [file, offset + (match ? match.index + match[0].length : 0)];
  }
  const at = read(file)
    .slice(offset)
    .search(new RegExp(String.raw`\bfn\s+(?:r#)?${test}\s*\(`));
  const line =
    at < 0
      ? undefined
      : read(file)
          .slice(0, offset + at)
          .split("\n").length;
  return { file, name: printed, line, filter: printed };
}

/** Its name is like `src/lib.rs - add (line 3)`. @param {string} root @param {string} printed @returns {Place} */
function locateDocTest(root, printed) {
  const [, path = "", item = "", line] = /^(.+?) - (.*?) ?\(line (\d+)\)/.exec(printed) ?? [];
  // The path is from the workspace or, in older versions, from the package.
  let folder = paths.dirname(root);
  const fits = () => existsSync(paths.join(folder, "Cargo.toml")) && existsSync(paths.resolve(folder, path));
  while (!fits() && folder !== paths.dirname(folder)) folder = paths.dirname(folder);
  const name = `${item} (doc test)`.trim();
  return {
    file: paths.resolve(folder, path),
    name,
    line: Number(line) || undefined,
    filter: item || path,
    isDocTest: true,
  };
}

module.exports = { locateTest };
