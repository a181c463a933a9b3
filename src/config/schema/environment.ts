import { z } from "zod";
import { spelledText } from "./builders.ts";
import { ANY_VERSION, normalizeVersion } from "./versions.ts";

export { ANY_VERSION };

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
  "chromium",
] as const;
export const SERVICE_NAMES = ["postgres", "redis", "mysql"] as const;

export type ToolName = (typeof TOOL_NAMES)[number];
export type ServiceName = (typeof SERVICE_NAMES)[number];

/** What people, images and version managers also call them. */
export const OTHER_NAMES = new Map<string, ToolName | ServiceName>([
  ["nodejs", "node"],
  ["python3", "python"],
  ["golang", "go"],
  ["cargo", "rust"],
  ["jdk", "java"],
  ["openjdk", "java"],
  ["mvn", "maven"],
  ["postgresql", "postgres"],
  ["pg", "postgres"],
]);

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

const VERSION = "a version, such as `24`, `3.12.1`, `'>=18'`, `lts` or `latest`";
const MAPPING = "names with their versions, such as";

const writtenVersion = spelledText(VERSION).refine((text) => normalizeVersion(text) !== undefined, VERSION);
const toVersion = (text: string, tool?: string) => normalizeVersion(text, tool) ?? text;

/** `tools` as coppice.yml has it. */
export const writtenToolsSchema = z
  .partialRecord(z.enum(TOOL_NAMES), writtenVersion, {
    error: ({ code }) => (code === "invalid_type" ? `${MAPPING} \`{ node: 24 }\`` : undefined),
  })
  .transform((tools): Tools =>
    Object.fromEntries(Object.entries(tools).map(([tool, text]) => [tool, toVersion(text, tool)])),
  );

const NAME = "a name of at most 63 letters, digits, `_`, `-` and `.`";
const PASSWORD = "text of at most 200 characters, on one line";
const name = spelledText(NAME).refine((text) => /^\w[\w.-]{0,62}$/.test(text), NAME);
const password = spelledText(PASSWORD).refine((text) => /^\P{Cc}{0,200}$/u.test(text), PASSWORD);

const writtenService = z
  .union([
    writtenVersion,
    z.strictObject({
      version: writtenVersion.optional().describe("The server's version"),
      port: z.int().min(1).max(65_535).optional().describe("Its port on `localhost`"),
      user: name.optional().describe("The user that tests sign in as"),
      password: password.optional().describe("That user's password"),
      database: name.optional().describe("The database that is created"),
      "root-password": password.optional().describe("The password of MySQL's `root`"),
    }),
  ])
  .transform((service): Service => {
    if (typeof service === "string") return { version: toVersion(service) };
    const { version = ANY_VERSION, "root-password": rootPassword, ...rest } = service;
    return { version: toVersion(version), ...rest, ...(rootPassword !== undefined && { rootPassword }) };
  });

/** `services` as coppice.yml has it. */
export const writtenServicesSchema = z
  .union(
    [z.literal("none"), z.partialRecord(z.enum(SERVICE_NAMES), writtenService)],
    `\`none\`, or ${MAPPING} \`{ postgres: 16 }\``,
  )
  .transform((services): Services => (services === "none" ? {} : services));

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
