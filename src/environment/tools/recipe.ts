import type { ServiceName, ToolName } from "../../config/schema/environment.ts";

/** Chromium is never installed. See browser.ts. */
export type Name = Exclude<ToolName, "chromium"> | ServiceName;

/** How to find one tool or server on this machine, how to install it, and what it needs in order to run. */
export interface Recipe {
  /** All that it puts on PATH, as far as a version has them. The first must be there. */
  programs: [main: string, ...others: string[]];
  /** Another program that serves under a name of `programs`, where none has that name. */
  standIns?: Record<string, string>;
  /** What makes the main program print its version. By default `--version`. */
  versionArgument?: string;
  /** By default, the first number with a dot in the output is the version. */
  readVersion?(this: void, output: string): string | undefined;
  /** Shell patterns for folders off PATH that may hold it. `$own` is the main program on PATH. */
  folders?: string[];
  /** A server's version is always needed, and so is the folder of its programs. */
  isServer?: true;
  /** The tool that it runs on. A repository chooses that one's version too. */
  runsOn?: Name;
  source: CondaSource | NpmSource;
  /** The releases to install when a range leaves the choice. By default, the newest. */
  usual?: string;
  /** Its release lines are named by two numbers, as Python 3.12 is, and not by one, as Node 24 is. */
  hasMinorLines?: true;
  isLts?(this: void, major: number, now: Date): boolean;
  env?(this: void, place: Place): Record<string, string>;
}

export interface CondaSource {
  installer: "micromamba";
  /** Installed in the same version. */
  packages: [string, ...string[]];
  /** Further packages, each in a version of its own. */
  with?: string[];
  /** Leaves out what the packages depend on. */
  alone?: true;
  /** Changes what works only in an activated conda environment. */
  adapt?(this: void, prefix: string): Promise<void>;
}

export interface NpmSource {
  installer: "npm";
  /** Of two packages with the same version, the first is used. */
  packages: [string, ...string[]];
  /** Where npm puts the native program that the package's install script would have moved into place. */
  native?: { scope: string; file: string; aliases: string[] };
}

/** Where a tool that was found or installed is. */
export interface Place {
  /** Absent for a program of this machine that was not asked for it. */
  version?: string;
  /** The real path of its main program. Known when `version` is. */
  program?: string;
  isInstalled: boolean;
  hasCompiler: boolean;
}
