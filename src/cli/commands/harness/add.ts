import { join, dirname } from "node:path";
import { existsSync } from "node:fs";
import { mkdir, rmdir } from "node:fs/promises";
import { z } from "zod";
import { openHarnesses } from "../../../agents/harnesses.ts";
import { lastLines } from "../../../agents/acp-registry/untrusted-text.ts";
import { install, noSourceError, chooseSource } from "../../../agents/acp-registry/install.ts";
import { type ListedAgent, fetchListing } from "../../../agents/acp-registry/listing.ts";
import { getCandidate } from "../../../agents/acp-registry/candidates.ts";
import { checkAcpHandshake, readVersion } from "../../../agents/version.ts";
import { loadSettings, type Settings } from "../../../config/env/settings.ts";
import { ConfigError } from "../../../text/errors.ts";
import { readIfPresent } from "../../../config/read/file.ts";
import { APIS, harnessName, harnessSchema, host, variableName } from "../../../config/schema/harnesses.ts";
import { nearest } from "../../../text/nearest.ts";
import { size } from "../../../config/schema/units.ts";
import { inScratch, InterruptedError } from "../../../worktrees/local/scratch.ts";
import type { Scratch } from "../../../worktrees/scratch.ts";
import { addEntry, withEntry } from "./config-entry.ts";
import { formatNotFound } from "./search.ts";
import { formatSignIn } from "./installed.ts";
import { openServerSandbox } from "../../../server/sandbox.ts";
import { contains } from "../../../sandbox/file-system.ts";

const SIGN_IN_ADVICE = [
  "Give it a sign-in in that entry, in one of two ways:",
  `\`api: NAME\` (${APIS.join(", ")}), if it reads that provider's usual variables. The proxy then keeps your key.`,
  "`secrets: [ITS_KEY]` and `hosts: [its.provider]`, if it has a key of its own. That key is then in the sandbox.",
];

const flagsSchema = z.object({
  name: harnessName.max(64, "at most 64 characters").optional(),
  api: z.enum(APIS, { error: ({ input }) => describeValidApis(String(input)) }).optional(),
  secret: z.array(variableName).optional(),
  host: z.array(host).optional(),
  "max-size": size,
  registry: z.string().optional(),
});
type AddOptions = z.output<typeof flagsSchema>;

function describeValidApis(typed: string): string {
  const guess = nearest(typed, APIS);
  return `one of ${APIS.join(", ")}${guess ? `; you may mean ${guess}` : ""}`;
}

export async function run(id: string, flags: { maxSize: string }): Promise<number> {
  const options = flagsSchema.safeParse({ ...flags, "max-size": flags.maxSize });
  if (!options.success) {
    throw new ConfigError(
      options.error.issues.map(({ path, message }) => `--${String(path[0])} must be ${message}.`),
    );
  }
  const settings = await loadSettings();
  // A reader that closes the pipe early must not stop a half-made folder from being removed.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  try {
    await inScratch((scratch, signal) => installAndAdd(scratch, id, options.data, settings, signal));
    return 0;
  } catch (error) {
    if (!(error instanceof InterruptedError)) throw error;
    console.error("Stopped.");
    return error.exitCode;
  }
}

async function installAndAdd(
  scratch: Scratch,
  id: string,
  options: AddOptions,
  { env, config, file }: Settings,
  signal: AbortSignal,
) {
  const { home, variables } = env;
  const { url, agents } = await fetchListing(options.registry, variables, signal);
  const listed = agents.find((other) => other.id === id);
  if (!listed) throw new ConfigError(formatNotFound(id, agents));
  const agent = getCandidate(listed);
  const source = chooseSource(agent);
  if (!source) throw noSourceError(agent);

  const { type } = agent;
  const name = options.name ?? (type === "acp" ? agent.id : type);
  const folder = join(home, "harnesses", name);
  const buildEntry = (command: string[]) => ({
    type,
    command,
    // COPPICE_HOME is hidden from the sandbox, so this folder must be mounted.
    mounts: [folder],
    ...(Object.keys(source.env).length > 0 && { env: source.env }),
    ...(options.api && { api: options.api }),
    ...(options.secret && { secrets: options.secret }),
    ...(options.host && { hosts: options.host }),
  });
  // A dry run, so that a name that is taken or a file that cannot be edited is reported before the download.
  withEntry(readIfPresent(file) ?? "", file, name, buildEntry([folder]));
  const sandbox = await openServerSandbox(env, config);

  await withNewFolder(folder, scratch, async () => {
    if (agent.native)
      console.error(`\`${id}\` is an adapter for ${agent.name}, which Coppice runs directly.`);
    console.error(`Installing ${agent.name} ${agent.version} in ${folder}`);
    if (!sandbox.confined) console.error("With `sandbox: none`, no install script is run.");
    if (source.kind === "binary" && !source.sha256) console.error("The registry gives no checksum for it.");
    const target = {
      sandbox,
      folder,
      scratch: { source: await scratch.make(), target: "/home/coppice", writable: true },
      env: variables,
      hosts: options.host ?? [],
      maxBytes: options["max-size"],
      time: config.limits.setup,
      signal,
    };
    const command = await install(target, agent, source, url);
    const harness = { ...harnessSchema.parse(buildEntry(command)), command };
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
    await addEntry(file, name, buildEntry(command));
  });
  console.log(`Added \`${name}\` (${agent.name} ${agent.version}, type ${type}) to ${file}.\n`);
  console.log(await describeNextSteps(name, agent));
}

async function describeNextSteps(name: string, agent: ListedAgent): Promise<string> {
  const { env, config } = await loadSettings();
  const harness = (await openHarnesses(config, env.variables)).get(name);
  if (!harness) throw new ConfigError(`\`${name}\` has been taken out of server.yml again.`);
  const { type, api, secrets, hosts } = harness.config;
  const signIn = harness.signIn();
  const manual = agent.website ?? agent.repository;
  const hasNoSignIn = type === "acp" && !api && secrets.length === 0;
  const steps = [
    hasNoSignIn
      ? `${SIGN_IN_ADVICE.join("\n     ")}${manual ? `\n     Its manual says which: ${manual}` : ""}`
      : "problem" in signIn
        ? signIn.problem
        : formatSignIn(signIn),
    ...(type === "acp" && !api && !hasNoSignIn && hosts.length === 0
      ? ["Name its provider under `hosts` in its entry, or the sandbox will keep it from there."]
      : []),
    "Check it with `coppice doctor`, and restart the worker.",
    `Label an issue \`agent:${name}\`.`,
  ];
  return ["Next:", ...steps.map((step, index) => `  ${index + 1}. ${step}`)].join("\n");
}

/** Makes the folder of a new harness. If `fill` fails, removes it and the parents that were made for it. */
async function withNewFolder(folder: string, scratch: Scratch, fill: () => Promise<void>) {
  let firstMade: string | undefined;
  try {
    firstMade = await mkdir(dirname(folder), { recursive: true, mode: 0o700 });
    await mkdir(folder);
  } catch (error) {
    throw new ConfigError(
      existsSync(folder)
        ? `${folder} is already there. If no harness uses it and none is being installed, delete it; or choose another name with --name.`
        : `Cannot make ${folder} (${String(error)}). Set COPPICE_HOME to a folder that you may write to.`,
    );
  }

  try {
    await fill();
  } catch (error) {
    await scratch.release(folder);
    for (let parent = dirname(folder); firstMade && contains(firstMade, parent); parent = dirname(parent)) {
      // Fails if another installation now uses the folder.
      await rmdir(parent).catch(() => {});
    }
    throw error;
  }
}
