import type { Ecosystem } from "../project.ts";
import { hasTestFiles } from "./package-json.ts";

/** The file may have comments. Its top-level key `test` holds settings, and no command. */
const TEST_TASK = /"test"\s*:\s*("|\{\s*"(command|description|dependencies)")/;

export const deno: Ecosystem = async (root, files) => {
  const name = ["deno.json", "deno.jsonc"].find((file) => root.has(file));
  if (!name) return undefined;
  const settings = (await files.read(name)) ?? "";
  const byRunner = async () => ((await hasTestFiles(root, files)) ? ["deno test --allow-all"] : []);
  return {
    tools: ["deno"],
    setup: "deno install",
    verify: TEST_TASK.test(settings) ? ["deno task test"] : await byRunner(),
    covers: () => settings.includes('"workspace"'),
  };
};
