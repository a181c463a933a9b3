import { posix } from "node:path";
import type { ToolName } from "../config/schema/environment.ts";

/** The files of one commit. */
export interface Files {
  read(path: string): Promise<string | undefined>;
  /** The names in a folder. "" is the root. */
  list(folder: string): Promise<string[]>;
}

/** What one manifest says. Its commands run in its own folder. */
export interface Project {
  /** The tools that its commands need. */
  tools: ToolName[];
  setup?: string;
  verify: string[];
  /** Its commands to build, lint and check types, known only by their names. */
  usualChecks?: string[];
  /** Globs of the folders of its workspace. Its own commands cover those. */
  members?: string[];
  /** Whether its commands also cover a project in its language, below it, whose folder holds these names. */
  covers?(names: Set<string>): boolean;
  /** Makes a command find what `setup` installed. */
  wrapCommand?(this: void, command: string): string;
}

/** `root` holds the names in the project's folder, where paths start. Returns nothing for a project of another kind. */
export type Ecosystem = (root: Set<string>, files: Files) => Promise<Project | undefined>;

/** Whether a name from the project's files can go into a command without quotes. */
export const isShellSafe = (name: string) => /^[\w@][\w@./-]*$/.test(name);

export const formatFolder = (folder: string) =>
  isShellSafe(folder) ? folder : `'./${folder.replaceAll("'", "'\\''")}'`;

export const inFolder = (folder: string, command: string) =>
  folder ? `cd ${formatFolder(folder)} && ${command}` : command;

/** The same files, with paths that start at `folder`. */
export const openFolder = (files: Files, folder: string): Files => ({
  read: (path) => files.read(posix.join(folder, path)),
  list: (path) => files.list(path ? posix.join(folder, path) : folder),
});

/** Only a lockfile is longer, and its first lines say all that is needed. */
const MAX_TEXT_LENGTH = 1024 * 1024;

/** Asks for each file and folder once, since an answer may cost a run of git. */
export function cacheFiles(files: Files): Files {
  const once = <Result>(ask: (path: string) => Promise<Result>) => {
    const answers = new Map<string, Promise<Result>>();
    return (path: string) => {
      const answer = answers.get(path) ?? ask(path);
      answers.set(path, answer);
      return answer;
    };
  };
  return {
    read: once(async (path) => (await files.read(path))?.slice(0, MAX_TEXT_LENGTH).replace(/^\uFEFF/, "")),
    list: once((folder) => files.list(folder)),
  };
}
