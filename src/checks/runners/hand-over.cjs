// Runs in the checkout after the project's command, and hands the JUnit XML that it wrote to ../junit.ts.
const { execFileSync } = require("node:child_process");
const { lstatSync, readFileSync, writeFileSync } = require("node:fs");
const paths = require("node:path");

const folder = process.env.COPPICE_REPORT ?? "";
/** @type {{globs: string[], since: number, maxBytes: number}} */
const { globs, since, maxBytes } = JSON.parse(readFileSync(paths.join(folder, "options.json"), "utf8"));

/** @param {string[]} args */
function listFiles(...args) {
  try {
    const options = { maxBuffer: maxBytes, stdio: /** @type {const} */ ("pipe") };
    return execFileSync("git", ["ls-files", "-z", ...args], options)
      .toString()
      .split("\0")
      .filter(Boolean);
  } catch {
    // Git refuses a glob that leads out of the repository.
    return [];
  }
}

const found = new Set(globs.flatMap((glob) => listFiles("--cached", "--others", "--", `:(glob)${glob}`)));
const fresh = [...found].flatMap((path) => {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isFile() && stats.mtimeMs > since ? { path, size: stats.size } : [];
});
// With only some of the reports, the tests of the others would seem to have been removed.
if (fresh.length > 0 && fresh.reduce((sum, { size }) => sum + size, 0) <= maxBytes) {
  const reports = fresh.map(({ path }) => {
    const bytes = readFileSync(path);
    return { path, text: bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf16le" : "utf8") };
  });
  writeFileSync(
    paths.join(folder, "results.jsonl"),
    JSON.stringify({ root: process.cwd(), tracked: listFiles(), reports }),
  );
}
