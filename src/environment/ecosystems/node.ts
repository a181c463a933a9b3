import { parse } from "yaml";
import { isTooLarge } from "../../config/read/limits.ts";
import { INSTALL_SCRIPTS } from "../../config/schema/commands.ts";
import { tryOrUndefined } from "../../text/errors.ts";
import type { Ecosystem, Files } from "../project.ts";
import { bun, hasBunLock } from "./bun.ts";
import {
  chooseTests,
  globsSchema,
  type Manifest,
  manifestSchema,
  type PackageManager,
  readManifest,
} from "./package-json.ts";
import { yarn } from "./yarn.ts";

const LOCKFILE = /^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/;

const USUAL_CHECKS = ["build", "lint", "typecheck", "type-check", "check-types", "types"];

const hasNpmLock = (root: Set<string>) => root.has("package-lock.json") || root.has("npm-shrinkwrap.json");

const npm: PackageManager = async (manifest, root, files) => {
  const { dependencies, devDependencies, optionalDependencies, peerDependencies, workspaces } = manifest;
  const required = { ...dependencies, ...devDependencies, ...optionalDependencies, ...peerDependencies };
  const install = hasNpmLock(root) ? "npm ci" : "npm install --no-package-lock";
  const builds = Object.keys(manifest.scripts).some((name) => INSTALL_SCRIPTS.test(name));
  return {
    tools: ["node"],
    setup: workspaces.length > 0 || builds || Object.keys(required).length > 0 ? install : undefined,
    verify: await chooseTests(manifest, files, "npm test", "npm test --workspaces --if-present"),
  };
};

const pnpm: PackageManager = async (manifest, root, files) => ({
  tools: ["node", "pnpm"],
  setup: `pnpm install --${root.has("pnpm-lock.yaml") ? "" : "no-"}frozen-lockfile`,
  verify: await chooseTests(manifest, files, "pnpm test", "pnpm --recursive test"),
});

function choosePackageManager({ packageManager }: Manifest, root: Set<string>): PackageManager {
  const named = Object.entries({ npm, pnpm, yarn, bun }).find(([name]) =>
    packageManager.startsWith(`${name}@`),
  );
  if (named) return named[1];
  if (hasNpmLock(root)) return npm;
  if (root.has("pnpm-lock.yaml") || root.has("pnpm-workspace.yaml")) return pnpm;
  if (root.has("yarn.lock") || root.has(".yarnrc.yml")) return yarn;
  return hasBunLock(root) || root.has("bunfig.toml") ? bun : npm;
}

export async function readPnpmWorkspace(files: Files): Promise<string[]> {
  const text = (await files.read("pnpm-workspace.yaml")) ?? "";
  if (isTooLarge(text)) return [];
  return globsSchema.parse(
    tryOrUndefined((): unknown => parse(text, { logLevel: "error", uniqueKeys: false })),
  );
}

export const node: Ecosystem = async (root, files) => {
  // A pnpm workspace needs no package at its top.
  const empty = root.has("pnpm-workspace.yaml") ? manifestSchema.parse({}) : undefined;
  const manifest = root.has("package.json") ? await readManifest("", files) : empty;
  if (!manifest) return undefined;
  const packageManager = choosePackageManager(manifest, root);
  const workspaces = packageManager === pnpm ? await readPnpmWorkspace(files) : manifest.workspaces;
  const project = await packageManager({ ...manifest, workspaces }, root, files);
  const program = project.tools.find((name) => name !== "node") ?? "npm";
  return {
    ...project,
    usualChecks: USUAL_CHECKS.flatMap((name) => (name in manifest.scripts ? `${program} run ${name}` : [])),
    members: workspaces,
    // A package with no lockfile of its own is, as a rule, one part of the package above it.
    covers: (names) => project.verify.length > 0 && ![...names].some((name) => LOCKFILE.test(name)),
  };
};
