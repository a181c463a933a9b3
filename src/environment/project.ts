import type { ToolName } from "../config/schema/environment.ts";

/** The files of one commit. */
export interface Files {
  read(path: string): Promise<string | undefined>;
  /** The names in a folder. "" is the root. */
  list(folder: string): Promise<string[]>;
}

export interface Project {
  /** The tool that its commands need. */
  tool: ToolName;
  setup?: string;
  verify: string[];
  /** A Node project's test script wins over a Makefile. Without one, it may be a Python project's front end. */
  isNode?: boolean;
  /** Makes a command find what `setup` installed. */
  wrapCommand?(command: string): string;
}

/** `root` holds the names in the repository's root. Returns nothing for a project of another kind. */
export type Ecosystem = (root: Set<string>, files: Files) => Promise<Project | undefined>;

/** Whether a name from the project's files can go into a command without quotes. */
export const isShellSafe = (name: string) => /^[\w@][\w@./-]*$/.test(name);
