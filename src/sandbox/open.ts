import { rm, rmdir } from "node:fs/promises";
import { finished } from "node:stream/promises";
import { openBubblewrap } from "./bubblewrap.ts";
import { whereabouts } from "./caps/cgroup.ts";
import { type Guard, type Guards, openGuards } from "./caps/guard.ts";
import type { Confinement } from "./backend.ts";
import type { Environment, Finished, Launch, Running, Sandbox, SandboxSettings } from "./contract.ts";
import { closingInherited } from "./inherited-descriptors.ts";
import { LogTail } from "./log-tail.ts";
import { probe } from "./probe.ts";
import { openStdio } from "./stdio.ts";
import { supervise } from "./supervise.ts";
import { makeTemporary } from "./temporary.ts";
import { openUnconfined } from "./unconfined.ts";

export { SandboxUnavailable } from "./probe.ts";

/**
 * Throws `SandboxUnavailable` where bubblewrap cannot run; it never falls back to `none`.
 * `host` tells where this machine's programs, registries, certificates and proxy are.
 */
export async function openSandbox(
  settings: SandboxSettings,
  host: Environment = process.env,
  where = whereabouts,
): Promise<Sandbox> {
  const guards = settings.caps && (await openGuards(settings.caps, where(), settings.freeDisk));
  const closing = await closingInherited(host);
  if (settings.kind === "none") return sandboxOf(openUnconfined(settings, host), closing, guards);
  return probe(settings, host, (bwrap) => sandboxOf(openBubblewrap(bwrap, settings, host), closing, guards));
}

function sandboxOf(confinement: Confinement, closing: string[], guards?: Guards): Sandbox {
  const sandbox: Sandbox = {
    enforcer: guards?.enforcer,
    confined: confinement.confined,
    has: confinement.has,
    pathOf: (mount) => (confinement.confined ? mount.target : mount.source),
    start: async (launch) => start(confinement, launch, closing, await guards?.of(launch, sandbox)),
    run: async (launch) => collect(await sandbox.start({ ...launch, input: launch.input ?? "" })),
  };
  return sandbox;
}

async function start(
  confinement: Confinement,
  launch: Launch,
  closing: string[],
  guard?: Guard,
): Promise<Running> {
  const scratch = await makeTemporary("launch");
  const removeScratch = () =>
    rmdir(scratch)
      .catch(() => rm(scratch, { recursive: true, force: true }))
      .catch(() => {});
  try {
    guard?.prepare(scratch);
    const stdio = await openStdio(scratch, launch.input);
    const tree = await confinement
      .spawn(launch, scratch, stdio.theirs, [...closing, ...(guard?.entrance ?? [])])
      .catch((error: unknown) => {
        stdio.abandon();
        throw error;
      });
    const running = supervise(tree, stdio.ours(tree.root), launch, guard);
    return { ...running, ended: running.ended.finally(removeScratch) };
  } catch (error) {
    await guard?.release();
    await removeScratch();
    throw error;
  }
}

async function collect(running: Running): Promise<Finished> {
  const log = new LogTail();
  let stdout = "";
  running.stdout.setEncoding("utf8").on("data", (text: string) => {
    stdout += text;
    log.add(text);
  });
  running.stderr.setEncoding("utf8").on("data", (text: string) => log.add(text));
  const [ended] = await Promise.all([running.ended, finished(running.stdout), finished(running.stderr)]);
  return { ...ended, stdout, log: log.text };
}
