import { z } from "zod";

/** The scripts of a package.json that an install runs. */
export const INSTALL_SCRIPTS = /^((pre|post)?(install|prepare|dependencies)|prepublish|pnpm:devPreinstall)$/;

/** The commands that were detected from the project's files. An empty `verify` means that no tests were found. */
export const detectedCommandsSchema = z.object({
  setup: z.string().optional(),
  verify: z.array(z.string()).optional(),
});
export type DetectedCommands = z.output<typeof detectedCommandsSchema>;

export interface Commands {
  setup?: string;
  verify: string[] | "ci" | "none" | "undetected";
  env?: Record<string, string>;
  /** Globs of the JUnit XML files that `verify` writes. */
  reports?: string[];
  detected?: DetectedCommands;
  /** The programs that the detected commands need. */
  tools: string[];
}
