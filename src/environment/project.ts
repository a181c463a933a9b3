/** The files of one commit. */
export interface Files {
  /** Gives nothing when there is no such file. */
  read(path: string): Promise<string | undefined>;
  /** The names in a folder, where "" is the top. */
  list(folder: string): Promise<string[]>;
}

export interface Project {
  /** The program that its commands need. */
  tool: string;
  setup?: string;
  verify: string[];
  /** The project's own files spell its tests out, so a Makefile does not outrank them. */
  hasOwnScripts?: boolean;
  /** Runs a command where it finds what `setup` installed. */
  wrapCommand?(command: string): string;
}

/** `top` holds the names at the top of the repository. Gives nothing when the project is of another kind. */
export type Ecosystem = (top: Set<string>, files: Files) => Promise<Project | undefined>;

/** Whether a name from the project's files can go into a command as it is. */
export const isShellSafe = (name: string) => /^[\w@][\w@./-]*$/.test(name);
