import { z } from "zod";

/** A repository names only one of these and a version, so it cannot make a worker install anything else. */
export const TOOL_NAMES = [
  "node",
  "npm",
  "pnpm",
  "yarn",
  "bun",
  "deno",
  "python",
  "uv",
  "poetry",
  "go",
  "rust",
  "java",
  "maven",
  "gradle",
  "ruby",
  "cmake",
  "ninja",
  "make",
  "just",
] as const;
export const SERVICE_NAMES = ["postgres", "redis", "mysql"] as const;

export type ToolName = (typeof TOOL_NAMES)[number];
export type ServiceName = (typeof SERVICE_NAMES)[number];

/** The version of a tool that is needed when the repository names none. */
export const ANY_VERSION = "*";

/** A version is a range of npm's semver, such as `24`, `3.12.1` or `>=18`, or one of `lts` and `latest`. */
export const toolsSchema = z.partialRecord(z.enum(TOOL_NAMES), z.string());
export type Tools = z.output<typeof toolsSchema>;

/** What is left out is as in the service's official image. With no password, any or none is accepted. */
const serviceSchema = z.object({
  version: z.string(),
  port: z.number().optional(),
  user: z.string().optional(),
  password: z.string().optional(),
  database: z.string().optional(),
  /** MySQL's own administrator, when `user` is another. */
  rootPassword: z.string().optional(),
});
export type Service = z.output<typeof serviceSchema>;

export const servicesSchema = z.partialRecord(z.enum(SERVICE_NAMES), serviceSchema);
export type Services = z.output<typeof servicesSchema>;

/** A step of the repository's CI that Coppice does not run. `reason` is a phrase such as "it needs sudo". */
export const leftToCiSchema = z.object({ step: z.string(), reason: z.string() });
export type LeftToCi = z.output<typeof leftToCiSchema>;

/** A tool or service that runs in another version than the repository asks for, or is absent. */
export const substituteSchema = z.object({
  name: z.string(),
  wanted: z.string(),
  used: z.string().optional(),
  /** A phrase such as "the worker has no installer". */
  reason: z.string(),
});
export type Substitute = z.output<typeof substituteSchema>;
