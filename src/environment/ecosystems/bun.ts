import { chooseTests, hasTestFiles, type PackageManager } from "./package-json.ts";

export const hasBunLock = (root: Set<string>) => root.has("bun.lock") || root.has("bun.lockb");

export const bun: PackageManager = async (manifest, root, files) => {
  // `bun test` is Bun's own runner, and ignores the script of that name.
  const scripts = await chooseTests(manifest, files, "bun run test", "bun run --filter '*' test");
  return {
    tools: ["bun"],
    setup: `bun install --${hasBunLock(root) ? "frozen-lockfile" : "no-save"}`,
    verify: scripts.length === 0 && (await hasTestFiles(root, files)) ? ["bun test"] : scripts,
  };
};
