import { mkdtemp, rm, rmdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { openBubblewrap } from "./bubblewrap.ts";
import type { Confinement } from "./confinement.ts";
import type { Environment, Finished, Launch, Running, Sandbox, SandboxSettings } from "./contract.ts";
import { LogTail } from "./log-tail.ts";
import { probe } from "./probe.ts";
import { openStdio } from "./stdio.ts";
import { supervise } from "./supervise.ts";
import { openUnconfined } from "./unconfined.ts";

export { SandboxUnavailable } from "./probe.ts";

/**
 * Throws `SandboxUnavailable` where bubblewrap cannot run; it never falls back to `none`.
 * `host` tells where this machine's programs, registries, certificates and proxy are.
 */
export async function openSandbox(
  settings: SandboxSettings,
  host: Environment = process.env,
): Promise<Sandbox> {
  if (settings.kind === "none") return sandboxOf(openUnconfined(settings, host));
  return probe(settings, host, (bwrap) => sandboxOf(openBubblewrap(bwrap, settings, host)));
}

function sandboxOf(confinement: Confinement): Sandbox {
  return {
    confined: confinement.confined,
    has: confinement.has,
    pathOf: (mount) => (confinement.confined ? mount.target : mount.source),
    start: (launch) => start(confinement, launch),
    run: async (launch, input) =>
      collect(await start(confinement, { ...launch, input: input ?? launch.input ?? "" })),
  };
}

async function start(confinement: Confinement, launch: Launch): Promise<Running> {
  const scratch = await mkdtemp(join(tmpdir(), "coppice-launch-"));
  const removeScratch = () =>
    rmdir(scratch)
      .catch(() => rm(scratch, { recursive: true, force: true }))
      .catch(() => {});
  try {
    const stdio = await openStdio(scratch, launch.input);
    const tree = await confinement.spawn(launch, scratch, stdio.theirs).catch((error: unknown) => {
      stdio.abandon();
      throw error;
    });
    const running = supervise(tree, stdio.ours(tree.root), launch);
    return { ...running, ended: running.ended.finally(removeScratch) };
  } catch (error) {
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
