import { z } from "zod";
import {
  type LeftToCi,
  SERVICE_NAMES,
  type ServiceName,
  type Services,
  type ToolName,
  type Tools,
  toolsSchema,
} from "./environment.ts";

/** The scripts of a package.json that an install runs. */
export const INSTALL_SCRIPTS = /^((pre|post)?(install|prepare|dependencies)|prepublish|pnpm:devPreinstall)$/;

/** What was detected from the project's files. An empty `verify` means that no tests were found. */
export const detectedCommandsSchema = z.object({
  setup: z.string().optional(),
  verify: z.array(z.string()).optional(),
  /** Those that the config does not name, each with its version. */
  tools: toolsSchema.optional(),
  services: z.partialRecord(z.enum(SERVICE_NAMES), z.string()).optional(),
});
export type DetectedCommands = z.output<typeof detectedCommandsSchema>;

export interface Commands {
  setup?: string;
  verify: string[] | "ci" | "none" | "undetected";
  env?: Record<string, string>;
  /** Globs of the JUnit XML files that `verify` writes. */
  reports?: string[];
  detected?: DetectedCommands;
  tools: Tools;
  services: Services;
  /** No agent starts without these. The others serve checks that can be left to CI. */
  required: (ToolName | ServiceName)[];
  /** The commands of `verify` that come from a workflow, or belong to one of many projects. One that cannot run on the base is left to CI. */
  fromCi: string[];
  leftToCi: LeftToCi[];
}
