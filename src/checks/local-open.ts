import { createHash } from "node:crypto";
import { findHome } from "../config/env/env-config.ts";
import { loadServerConfig } from "../config/env/settings.ts";
import type { Commands } from "../config/schema/commands.ts";
import {
  MissingToolsError,
  type Needs,
  type ProvidedEnvironment,
  provideEnvironment,
} from "../environment/provide.ts";
import { PortInUseError } from "../environment/services/ports.ts";
import { getToolStoreSettings } from "../environment/tools/settings.ts";
import { openToolStore } from "../environment/tools/store.ts";
import { ConfigError } from "../text/errors.ts";
import { type ExtrasSettings, LocalExtras } from "../worktrees/local/extras.ts";
import type { Tip } from "../worktrees/local/repository.ts";
import type { CheckSettings } from "./contract.ts";
import { buildLocalChecks, cacheInMemory, type LocalSettings, openLocalCheckout } from "./local.ts";
import { type Cause, findCause } from "./local-cause.ts";
import {
  type CommandSource,
  formatCommands,
  type GivenCommands,
  type NoChecks,
  readLocalCommands,
} from "./local-commands.ts";
import { createLocker } from "./locker.ts";

const FOR_LOCKING = { setup: undefined, setupShell: undefined, onOutput: undefined };

type HowToRun = "sandbox" | "shell" | "setupShell" | "time" | "env" | "redact" | "onOutput" | "onCheckout";

export interface ChecksRequest
  extends CommandSource, Omit<ExtrasSettings, "trusted">, Pick<LocalSettings, HowToRun> {
  /** The commits that will be checked out, alone or merged. What they lack is reported before anything runs. */
  tips: Tip[];
  /** How many commands may run at once. With more than one, unconfined services cannot have their usual ports. */
  jobs?: number;
  /** Takes out the tools and services that the caller has already. */
  narrow?(needs: Needs): Promise<Needs>;
}

export interface LocalChecks {
  commands: Commands;
  settings: CheckSettings;
  /** Locks lockfiles again where the checks run, and with their tools. */
  locker: ReturnType<typeof createLocker>;
  /** Why the checks could not run on a commit where they failed with this log, if its code is not the cause. */
  findCause(this: void, commit: string, log?: string): Cause | undefined;
}

/** The one path from a repository to its checks, for the command line and the Action. It says what they will run. */
export async function openLocalChecks(
  request: ChecksRequest,
  given: GivenCommands,
): Promise<LocalChecks | NoChecks> {
  const commands = await readLocalCommands(request, given);
  const { setup, verify, env, reports, fromCi, leftToCi } = commands;
  if (!Array.isArray(verify)) return verify;
  const marker = createHash("sha256").update(JSON.stringify(verify)).digest("hex");
  if (process.env.COPPICE_CHECKS === marker) {
    throw new ConfigError(
      `The checks start Coppice, which would start them again without end. Give this call another command, with ${request.runName}.`,
    );
  }
  for (const line of formatCommands(commands, given)) request.note(line);

  const extras = new LocalExtras({ ...request, trusted: request.base.commit });
  for (const tip of request.tips) await extras.require(tip);
  const environment = await provideLocally(request, commands);
  // The user's JAVA_HOME or DATABASE_URL would lead the checks away from what was provided.
  const inherit = (checkout: string) =>
    Object.entries(request.env(checkout)).filter(([name]) => !environment?.variableNames.includes(name));
  const howToRun: LocalSettings = {
    ...request,
    local: extras,
    setup,
    verify,
    reports,
    fromCi,
    leftToCi,
    environment,
    env: (checkout) => ({ ...Object.fromEntries(inherit(checkout)), ...env, COPPICE_CHECKS: marker }),
  };
  const settings = buildLocalChecks(howToRun);
  const unprepared = new Set<string>();
  async function openCheckout(commit: string, purpose: string, signal?: AbortSignal) {
    const checkout = await settings.openCheckout(commit, purpose, signal);
    if ("run" in checkout) unprepared.delete(commit);
    else unprepared.add(commit);
    return checkout;
  }
  return {
    commands,
    settings: { ...settings, openCheckout, source: request.base.commit },
    locker: createLocker({
      mirror: settings.mirror,
      openCheckout: (commit) => openLocalCheckout({ ...howToRun, ...FOR_LOCKING }, commit),
      cache: cacheInMemory(),
      log: request.note,
    }),
    findCause: (commit, log = "") => findCause(log, unprepared.has(commit)),
  };
}

/** These two say all there is to say, so they are printed with no stack. */
function rethrowPlainly(error: unknown): never {
  throw error instanceof MissingToolsError || error instanceof PortInUseError
    ? new ConfigError(error.message)
    : error;
}

async function provideLocally(
  request: ChecksRequest,
  wanted: Needs,
): Promise<ProvidedEnvironment | undefined> {
  const { sandbox, signal, note, jobs = 1 } = request;
  if (Object.keys({ ...wanted.tools, ...wanted.services }).length === 0) return undefined;
  const home = findHome(process.env);
  const onInstall = (what: string) => note(`Installing ${what}`);
  const storeSettings = { ...getToolStoreSettings(home, await loadServerConfig(home)), onInstall };
  const store = openToolStore(storeSettings, sandbox, process.env);
  const needs = (await request.narrow?.(wanted)) ?? wanted;
  const provided = await provideEnvironment({ store, sandbox, runsAlone: jobs === 1 }, needs, signal).catch(
    rethrowPlainly,
  );
  return {
    ...provided,
    async apply(original) {
      const launch = await provided.apply(original).catch(rethrowPlainly);
      // The user's own PATH replaces the sandbox's, on which the tools would have come first.
      const { path = [], env } = launch;
      return env?.PATH ? { ...launch, env: { ...env, PATH: [...path, env.PATH].join(":") } } : launch;
    },
  };
}
