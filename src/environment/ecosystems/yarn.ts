import { isShellSafe } from "../project.ts";
import { findTestedPackages, hasTests, type PackageManager } from "./package-json.ts";

export const yarn: PackageManager = async (manifest, root, files) => {
  const major = /^yarn@(\d+)/.exec(manifest.packageManager)?.[1];
  const isModern = major
    ? Number(major) > 1
    : root.has(".yarnrc.yml") || /^__metadata:/m.test((await files.read("yarn.lock")) ?? "");
  const [locked, unlocked] = isModern ? ["immutable", "no-immutable"] : ["frozen-lockfile", "no-lockfile"];
  const verify = hasTests(manifest) ? ["yarn test"] : [];
  // No command works in every version of Yarn to run a script in all workspaces that have it.
  if (verify.length === 0)
    for await (const name of findTestedPackages(manifest, files))
      if (isShellSafe(name)) verify.push(`yarn workspace ${name} test`);
  return {
    tools: ["node", "yarn"],
    setup: `yarn install --${root.has("yarn.lock") ? locked : unlocked}`,
    verify,
  };
};
