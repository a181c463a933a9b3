import { rmSync } from "node:fs";
import { finished } from "node:stream/promises";
import { tryOrUndefined } from "../text/errors.ts";
import type { Backend } from "./backend.ts";
import { openBubblewrap } from "./bubblewrap.ts";
import { readCgroupContext } from "./caps/cgroup.ts";
import { type Guard, type Guards, openGuards } from "./caps/guard.ts";
import type { EnvVars, Finished, Launch, Running, Sandbox, SandboxSettings } from "./contract.ts";
import { buildClosingPrefix } from "./inherited-descriptors.ts";
import { LogTail } from "./log-tail.ts";
import { probe } from "./probe.ts";
import { openStdio } from "./stdio.ts";
import { supervise } from "./supervise.ts";
import { makeTempFolder, removeFolder } from "./temporary.ts";
import { openUnconfined } from "./unconfined.ts";

/**
 * Throws `SandboxUnavailableError` where bubblewrap cannot run; it never falls back to `none`. `hostEnv` tells where
 * this machine's programs, registries, certificates and proxy are.
 */
export async function openSandbox(
  settings: SandboxSettings,
  hostEnv: EnvVars = process.env,
  getCgroupContext = readCgroupContext,
): Promise<Sandbox> {
  const guards = settings.caps && (await openGuards(settings.caps, getCgroupContext(), settings.freeDisk));
  const closingPrefix = await buildClosingPrefix(hostEnv);
  if (settings.kind === "none")
    return createSandbox(openUnconfined(settings, hostEnv), closingPrefix, guards);
  return probe(settings, hostEnv, (bwrap) =>
    createSandbox(openBubblewrap(bwrap, settings, hostEnv), closingPrefix, guards),
  );
}

function createSandbox(backend: Backend, closingPrefix: string[], guards?: Guards): Sandbox {
  const sandbox: Sandbox = {
    enforcer: guards?.enforcer,
    confined: backend.confined,
    path: backend.path,
    hasProgram: backend.hasProgram,
    pathInside: (mount) => (backend.confined ? mount.target : mount.source),
    start,
    run: async (launch) => collect(await sandbox.start({ ...launch, input: launch.input ?? "" })),
  };

  async function start(request: Launch): Promise<Running> {
    const launch = (await request.environment?.apply(request)) ?? request;
    const scratch = await makeTempFolder("launch");
    // With no sandbox, the command's own temporary files are in it. Otherwise it has a few, and promises would cost most.
    const removeScratch = async () =>
      backend.confined ? tryOrUndefined(() => rmSync(scratch, { recursive: true })) : removeFolder(scratch);
    let guard: Guard | undefined;
    try {
      guard = await guards?.create(sandbox, launch, scratch);
      const stdio = await openStdio(scratch, launch.input);
      const tree = await backend
        .spawn(launch, scratch, stdio.childEnds, [...closingPrefix, ...(guard?.commandPrefix ?? [])])
        .catch((error: unknown) => {
          stdio.closeAll();
          throw error;
        });
      const running = supervise(tree, stdio.takeParentEnds(tree.root), launch, guard);
      return { ...running, ended: running.ended.finally(removeScratch) };
    } catch (error) {
      await guard?.release();
      await removeScratch();
      throw error;
    }
  }

  return sandbox;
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
