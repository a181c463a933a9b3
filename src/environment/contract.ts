import type { LeftToCi, ServiceName, Services, ToolName, Tools } from "../config/schema/environment.ts";

/** An install with one of these leaves something out. */
export const PARTIAL_INSTALL =
  / (--(ignore-scripts|prod|production|omit|only|no-dev|filter|workspace|package|no-root)|-[wFP])\b/g;

/** What a repository's pull request workflows say. */
export interface CiChecks {
  /** Shell commands for `sh -c`, each from the root of the repository. */
  setup: string[];
  verify: string[];
  /** Whether one of `verify` runs tests, and not only a linter or a build. */
  hasTests: boolean;
  /** The manifests' tests that must not run, since they would do what a step was left to CI for. */
  barred: string[];
  env: Record<string, string>;
  tools: Tools;
  services: Services;
  leftToCi: LeftToCi[];
}

/** A tool, or a service's server, that is ready for use. */
export interface Tool {
  version: string;
  /** Folders that go first on PATH. Empty when its programs are on the sandbox's PATH already. */
  path: string[];
  /** Folders that it needs. They are mounted read-only, each at its own path. */
  folders: string[];
  env: Record<string, string>;
  /** Why `version` is not what was asked for, as a phrase such as "the worker has no installer". */
  mismatch?: string;
  /** Call before each launch that uses it, so that it is not evicted from the store meanwhile. */
  keep?(this: void): Promise<void>;
}

/** No version of a tool can be had. `reason` is a phrase, and `fix` is a sentence with the one thing to do. */
export interface MissingTool {
  reason: string;
  fix: string;
}

export interface ToolStore {
  /** This machine's own program if its version fits, or else one that is installed once. Quick after the first call. */
  provide(name: ToolName | ServiceName, version: string, signal: AbortSignal): Promise<Tool | MissingTool>;
  /** Where services keep what they prepare once for each version. Sandboxes may only read it. */
  readonly templateFolder: string;
}
