import { join } from "node:path";
import { z } from "zod";
import { openHarnesses } from "../../../agents/harnesses.ts";
import { lastLines } from "../../../agents/registry/untrusted-text.ts";
import { install, noSourceError, chooseSource } from "../../../agents/registry/install.ts";
import { type ListedAgent, fetchListing } from "../../../agents/registry/listing.ts";
import { getCandidate } from "../../../agents/registry/candidates.ts";
import { checkAcpHandshake, readVersion } from "../../../agents/version.ts";
import { type EnvConfig, readEnvConfig } from "../../../config/env/env-config.ts";
import { ConfigError } from "../../../text/errors.ts";
import { readIfPresent } from "../../../config/read/file.ts";
import { APIS, harnessName, harnessSchema, host } from "../../../config/schema/harnesses.ts";
import { loadServerConfig, findServerFile } from "../../../config/read/server-file.ts";
import { nearest } from "../../../text/nearest.ts";
import { size } from "../../../config/schema/units.ts";
import { inScratch, InterruptedError } from "../../../worktrees/local/scratch.ts";
import type { Scratch } from "../../../worktrees/scratch.ts";
import { addEntry, withEntry } from "./config-entry.ts";
import { withNewFolder } from "./folder.ts";
import { formatNotFound } from "./search.ts";
import { formatSignIn } from "./format.ts";
import { openServerSandbox } from "../../../server/sandbox.ts";

export interface AddFlags {
  name?: string;
  api?: string;
  secret?: string[];
  host?: string[];
  maxSize: string;
  registry?: string;
}

const SIGN_IN_ADVICE = [
  "Give it a sign-in in that entry, in one of two ways:",
  `\`api: NAME\` (${APIS.join(", ")}), if it reads that provider's usual variables. The proxy then keeps your key.`,
  "`secrets: [ITS_KEY]` and `hosts: [its.provider]`, if it has a key of its own. That key is then in the sandbox.",
];

const flagsSchema = z.object({
  name: harnessName.max(64, "at most 64 characters").optional(),
  api: z.enum(APIS, { error: ({ input }) => describeValidApis(String(input)) }).optional(),
  secret: z
    .array(z.string().regex(/^[A-Z_][A-Z\d_]*$/, "the name of a variable, such as MY_KEY, and not its value"))
    .optional(),
  host: z.array(host).optional(),
  "max-size": size,
  registry: z.string().optional(),
});
type AddOptions = z.output<typeof flagsSchema>;

function describeValidApis(typed: string): string {
  const meant = nearest(typed, APIS);
  return `one of ${APIS.join(", ")}${meant ? `; you may mean ${meant}` : ""}`;
}

export async function add(id: string, flags: AddFlags): Promise<void> {
  const choices = flagsSchema.safeParse({ ...flags, "max-size": flags.maxSize });
  if (!choices.success) {
    throw new ConfigError(
      choices.error.issues.map(({ path, message }) => `--${String(path[0])} must be ${message}.`),
    );
  }
  const environment = readEnvConfig(process.env, process.cwd());
  // A reader that leaves early must not keep a half-made folder from being removed.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  try {
    await inScratch((scratch, signal) => installAndAdd(scratch, id, choices.data, environment, signal));
  } catch (error) {
    if (!(error instanceof InterruptedError)) throw error;
    console.error("Stopped.");
    process.exitCode = error.exitCode;
  }
}

async function installAndAdd(
  scratch: Scratch,
  id: string,
  choices: AddOptions,
  environment: EnvConfig,
  signal: AbortSignal,
) {
  const { home, variables: env } = environment;
  const config = await loadServerConfig(home);
  const { url, agents } = await fetchListing(choices.registry, env, signal);
  const listed = agents.find((other) => other.id === id);
  if (!listed) throw new ConfigError([formatNotFound(id, agents)]);
  const agent = getCandidate(listed);
  const source = chooseSource(agent);
  if (!source) throw noSourceError(agent);

  const { type } = agent;
  const name = choices.name ?? (type === "acp" ? agent.id : type);
  const file = findServerFile(home);
  const folder = join(home, "harnesses", name);
  const entryWith = (command: string[]) => ({
    type,
    command,
    // COPPICE_HOME is hidden from the sandbox, but for what is mounted by name.
    mounts: [folder],
    ...(Object.keys(source.env).length > 0 && { env: source.env }),
    ...(choices.api && { api: choices.api }),
    ...(choices.secret && { secrets: choices.secret }),
    ...(choices.host && { hosts: choices.host }),
  });
  // A name that is taken, or a file that cannot take the entry, is told before the download.
  withEntry(readIfPresent(file) ?? "", file, name, entryWith([folder]));
  const sandbox = await openServerSandbox(environment, config);

  await withNewFolder(folder, scratch, async () => {
    if (agent.native)
      console.error(`\`${id}\` is an adapter for ${agent.name}, which Coppice runs directly.`);
    console.error(`Installing ${agent.name} ${agent.version} in ${folder}`);
    if (!sandbox.confined) console.error("With `sandbox: none`, no install script is run.");
    if (source.kind === "binary" && !source.sha256) console.error("The registry gives no checksum for it.");
    const site = {
      sandbox,
      folder,
      scratch: { source: await scratch.make(), target: "/home/coppice", writable: true },
      env,
      hosts: choices.host ?? [],
      maxBytes: choices["max-size"],
      time: config.limits.setup,
      signal,
    };
    const command = await install(site, agent, source, url);
    const harness = { ...harnessSchema.parse(entryWith(command)), command };
    const answer = await (agent.native
      ? readVersion(harness, sandbox)
      : checkAcpHandshake(harness, sandbox, signal));
    signal.throwIfAborted();
    if (!answer.runs) {
      throw new ConfigError([
        `${agent.name} was not added, because it ${answer.reason}.`,
        ...lastLines(answer.log),
      ]);
    }
    await addEntry(file, name, entryWith(command));
  });
  console.log(`Added \`${name}\` (${agent.name} ${agent.version}, type ${type}) to ${file}.\n`);
  console.log(await describeNextSteps(name, agent, environment));
}

async function describeNextSteps(
  name: string,
  agent: ListedAgent,
  { home, variables }: EnvConfig,
): Promise<string> {
  const harness = (await openHarnesses(await loadServerConfig(home), variables)).get(name);
  if (!harness) throw new ConfigError([`\`${name}\` has been taken out of server.yml again.`]);
  const { type, api, secrets, hosts, model } = harness.config;
  const signIn = harness.signIn(model);
  const manual = agent.website ?? agent.repository;
  const isBare = type === "acp" && !api && secrets.length === 0;
  const steps = [
    isBare
      ? `${SIGN_IN_ADVICE.join("\n     ")}${manual ? `\n     Its manual says which: ${manual}` : ""}`
      : "problem" in signIn
        ? signIn.problem
        : formatSignIn(signIn),
    ...(type === "acp" && !api && !isBare && hosts.length === 0
      ? ["Name its provider under `hosts` in its entry, or the sandbox will keep it from there."]
      : []),
    "Check it with `coppice doctor`, and restart the worker.",
    `Label an issue \`agent:${name}\`.`,
  ];
  return ["Next:", ...steps.map((step, index) => `  ${index + 1}. ${step}`)].join("\n");
}
