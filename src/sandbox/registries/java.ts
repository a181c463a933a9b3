import { realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { tryOrUndefined } from "../../text/errors.ts";
import type { EnvVars } from "../contract.ts";
import { expand } from "../installations.ts";
import { findProgram } from "../program.ts";
import { readFromJar } from "./jar.ts";
import {
  findOnce,
  type Mirror,
  parseUrls,
  readSettings,
  type Registries,
  SECRET_VARIABLE,
  toAllowEntry,
} from "./shared.ts";

/** Where each tool names its built-in repositories: a jar of its installation, and a file in that. */
const DEFAULTS = {
  mvn: [["lib/maven-model-builder*", "org/apache/maven/model/pom-4.0.0.xml"]],
  gradle: [
    ["lib/gradle-core*", "org/gradle/api/artifacts/ArtifactRepositoryContainer.class"],
    [
      "lib/plugins/gradle-dependency-management*",
      "org/gradle/api/internal/artifacts/BaseRepositoryFactory.class",
    ],
  ],
} as const;

const mirrorSchema = z.object({
  id: z.string().default("mirror"),
  mirrorOf: z.string(),
  url: z.string(),
  blocked: z.literal("false").optional(),
});
const settingsSchema = z.object({
  settings: z.object({ mirrors: z.object({ mirror: z.array(z.unknown()) }) }),
});

async function findHome(program: string, { PATH }: EnvVars): Promise<string | undefined> {
  const found = await findProgram(program, PATH);
  return found && dirname(dirname(await realpath(found)));
}

/** Only the mirrors are read. The rest of the file may hold passwords. */
async function readMirrors(file: string, hostEnv: EnvVars): Promise<Mirror[]> {
  const text = await readSettings(file);
  if (!text.includes("<mirror>")) return [];
  const { XMLParser } = await import("fast-xml-parser");
  const parser = new XMLParser({ parseTagValue: false, isArray: (name) => name === "mirror" });
  const entries =
    tryOrUndefined(() => settingsSchema.parse(parser.parse(text)).settings.mirrors.mirror) ?? [];
  return entries.flatMap((entry) => {
    const mirror = mirrorSchema.safeParse(entry).data;
    if (!mirror) return [];
    // Some mirrors take a token in their path, which a sandbox would see.
    const getValue = (name: string) => (SECRET_VARIABLE.test(name) ? "" : (hostEnv[name] ?? ""));
    const address = mirror.url.replaceAll(/\$\{env\.(\w+)\}/g, (_, name: string) => getValue(name));
    return parseUrls([address]).map(({ href }) => ({ id: mirror.id, mirrorOf: mirror.mirrorOf, url: href }));
  });
}

async function readDefaults(program: keyof typeof DEFAULTS, hostEnv: EnvVars): Promise<string[]> {
  const home = await findHome(program, hostEnv);
  if (home === undefined) return [];
  const texts = await Promise.all(
    DEFAULTS[program].flatMap(([jars, file]) => expand(home, jars).map((jar) => readFromJar(jar, file))),
  );
  // The POM's first lines also name the address of its schema, but not in a <url>.
  const pattern = program === "mvn" ? /(?<=<url>)https:[^<]+/g : /https:\/\/[\w.-]+\//g;
  return parseUrls(texts.join("\n").match(pattern) ?? []).map(toAllowEntry);
}

export const mirrorsCentral = ({ mirrorOf }: Mirror) => {
  const names = mirrorOf.split(",").map((name) => name.trim());
  return !names.includes("!central") && names.some((name) => ["*", "external:*", "central"].includes(name));
};

/** Maven and Gradle take seconds to start, so their files are read. With Java alone, a project can use its wrapper. */
export async function findJavaRegistries(hostEnv: EnvVars): Promise<Registries> {
  const [java, maven] = await Promise.all([findHome("java", hostEnv), findHome("mvn", hostEnv)]);
  if (!java && !maven) return { allow: [], env: {} };
  const files = [
    join(hostEnv.HOME ?? "/", ".m2/settings.xml"),
    ...(maven ? [join(maven, "conf/settings.xml")] : []),
  ];
  const mirrors = (await Promise.all(files.map((file) => readMirrors(file, hostEnv)))).flat();
  return {
    allow: parseUrls(mirrors.map(({ url }) => url)).map(toAllowEntry),
    hostFinders: [
      findOnce(async () => (mirrors.some(mirrorsCentral) ? [] : readDefaults("mvn", hostEnv))),
      findOnce(() => readDefaults("gradle", hostEnv)),
    ],
    env: {},
    java: { mirrors },
  };
}
