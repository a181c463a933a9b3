// Finds where a Rust test is declared, from the name that its test program prints.
const { existsSync } = require("node:fs");
const { basename, dirname, join, resolve } = require("node:path");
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
  let [file, folder, offset] = [root, dirname(root), 0];
  for (const name of modules) {
    const attributes = String.raw`(?:#\[path\s*=\s*"([^"]+)"\]\s*(?:#\[.*\]\s*)*)?`;
    const declaration = new RegExp(String.raw`${attributes}(?:pub\S*\s+)?\bmod\s+(?:r#)?${name}\s*([;{])`);
    const match = declaration.exec(read(file).slice(offset));
    const [, path, opening] = match ?? [];
    const candidates = path
      ? [resolve(offset ? folder : dirname(file), path)]
      : [join(folder, `${name}.rs`), join(folder, name, "mod.rs")];
    const found = opening === "{" ? undefined : candidates.find((each) => existsSync(each));
    folder = found && (path || basename(found) === "mod.rs") ? dirname(found) : join(folder, name);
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
  let folder = dirname(root);
  const fits = () => existsSync(join(folder, "Cargo.toml")) && existsSync(resolve(folder, path));
  while (!fits() && folder !== dirname(folder)) folder = dirname(folder);
  const name = `${item} (doc test)`.trim();
  return {
    file: resolve(folder, path),
    name,
    line: Number(line) || undefined,
    filter: item || path,
    isDocTest: true,
  };
}

module.exports = { locateTest };
