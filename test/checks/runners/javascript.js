import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";

const ROOT = fileURLToPath(new URL("../../../node_modules", import.meta.url));
const TOOLS = fileURLToPath(new URL("../../tools/node_modules", import.meta.url));

/** A checkout in which vitest, jest, mocha and c8 are installed. */
export function checkOut(project, files) {
  const installed = {
    "node_modules/vitest": { symlink: join(ROOT, "vitest") },
    "node_modules/.bin/vitest": { symlink: join(ROOT, ".bin/vitest") },
    ...Object.fromEntries(
      ["jest", "mocha", "c8"].map((name) => [
        `node_modules/.bin/${name}`,
        { symlink: join(TOOLS, ".bin", name) },
      ]),
    ),
  };
  const env = { NO_COLOR: "1", npm_config_update_notifier: "false" };
  return project.checkOut({ "package.json": "{}", ...installed, ...files }, { mounts: [ROOT, TOOLS], env });
}

/** For each file, its results in the order of the report, as "status name:line". */
export function byFile({ tests }) {
  const files = {};
  for (const { file, status, name, line } of tests)
    (files[file] ??= []).push(`${status} ${name || "(file)"}${line ? `:${line}` : ""}`);
  return files;
}

export const findMessage = ({ tests }, file, name) =>
  tests.find((each) => each.file === file && each.name === name && each.status === "failed")?.message;

/** As `only` takes them. */
export const wholeFiles = (...files) => files.map((file) => ({ file, name: "" }));

/** The body of a test that fails if it can see anything of the hooks. */
export const SEES_NO_HOOKS = `() => {
  if (/coppice.(hooks|report|root)/i.test(JSON.stringify([process.env, process.execArgv]))) throw new Error("seen");
}`.replaceAll("\n", "");

/** Files end in any order, and take their own time. */
const normalize = (log) =>
  log
    .replaceAll(/ ?\(?\b[\d.]+ ?m?s\b\)?|\d\d:\d\d:\d\d|duration_ms:? [\d.]+|, estimated|\[\d+\/\d+\]/g, "")
    .split("\n")
    .filter(Boolean)
    .toSorted();

/** Runs a command with the hooks and without, and expects the same ending and the same output. */
export async function collectAndCompare({ run, collect }, command) {
  const plain = await run(command);
  const result = await collect(command);
  expect([result.ending, normalize(result.log)]).toEqual([plain.ending, normalize(plain.log)]);
  return result;
}
