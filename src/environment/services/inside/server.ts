import type { ServerCommand, ServerPlan } from "../contract.ts";
import type { StepData, StepDataRequest } from "./step-data.ts";

export interface Server extends ServerPlan, StepDataRequest {
  title: string;
  path: string[];
  env: Record<string, string>;
}

/**
 * Resolves when the server is ready, with what stops it. An error's `cause` is the server's log. It runs in the sandbox,
 * from its source text, so it cannot use anything else in this module.
 */
export async function startServer(
  server: Server,
  data: StepData,
  confined: boolean,
): Promise<() => Promise<void>> {
  const fs = process.getBuiltinModule("node:fs");
  const { spawn } = process.getBuiltinModule("node:child_process");
  const { setTimeout: delay } = process.getBuiltinModule("node:timers/promises");
  const START_TIMEOUT_MS = 120_000;
  const STOP_TIMEOUT_MS = 10_000;
  const MAX_LOG_BYTES = 1_000_000;

  const { PATH, HOME, TMPDIR = "/tmp", COPPICE_LAUNCH } = process.env;
  const env = {
    HOME,
    TMPDIR,
    COPPICE_LAUNCH,
    TZ: "UTC",
    ...server.env,
    PATH: [...server.path, PATH].join(":"),
  };
  const logFile = `${TMPDIR}/${server.name}.log`;
  const log = fs.openSync(logFile, "a+");
  const buffer = Buffer.allocUnsafe(MAX_LOG_BYTES);
  const readLog = () => buffer.toString("utf8", 0, fs.readSync(log, buffer, { position: 0 }));
  const findInLog = (pattern: string) => new RegExp(`^.*(?:${pattern}).*`, "m").exec(readLog())?.[0];

  function fail(reason: string): never {
    const text = readLog().trim();
    const line = findInLog(server.log.failure) ?? text.split("\n").at(-1);
    throw new Error(line ? `${reason}: ${line.trim().slice(0, 500)}` : reason, { cause: text.slice(-4000) });
  }

  function run({ command, input = "" }: ServerCommand, options: string[] = []) {
    const words = [...command, ...options].map((word) =>
      word.replaceAll(/\$PWD|\$TMPDIR/g, (name) => (name === "$PWD" ? data.folder : TMPDIR)),
    );
    // In its own session, it survives a script's `kill 0`. With no sandbox, it must end with the launch's group.
    const child = spawn("/bin/sh", ["-c", 'exec "$@"', "coppice", ...words], {
      cwd: data.folder,
      env,
      detached: confined,
      stdio: ["pipe", log, log],
    });
    child.stdin?.on("error", () => {}).end(input);
    const exit = new Promise<unknown>((resolve) => child.on("exit", resolve).on("error", resolve));
    return { child, exit };
  }

  function waitFor({ child, exit }: ReturnType<typeof run>): Promise<unknown> {
    const timer = setTimeout(() => child.kill("SIGKILL"), STOP_TIMEOUT_MS);
    return exit.finally(() => clearTimeout(timer));
  }

  if (data.isNew && server.configure && (await run(server.configure).exit) !== 0)
    fail("it refused the user, password or database");
  const loopback = Object.values(process.getBuiltinModule("node:os").networkInterfaces()).flat();
  const { child, exit } = run(server.start, [
    ...server.listenOptions[loopback.some((one) => one?.address === "::1") ? "both" : "ipv4"],
    ...((data.isNew && server.configureOptions) || []),
  ]);
  function end(signal: NodeJS.Signals): Promise<unknown> {
    child.kill(signal);
    return waitFor({ child, exit });
  }

  const deadline = performance.now() + START_TIMEOUT_MS;
  for (let isReady = false; !isReady;) {
    const hasEnded = await Promise.race([exit.then(() => true), delay(5, false)]);
    isReady = findInLog(server.log.ready) !== undefined;
    const hasFailed = hasEnded || findInLog(server.log.failure) !== undefined;
    if (!hasFailed && performance.now() < deadline) continue;
    await end(server.stopSignal);
    fail(hasFailed ? "it failed" : `it was not ready after ${START_TIMEOUT_MS / 1000} s`);
  }
  if (server.afterStart) await run(server.afterStart).exit;
  data.keep();

  return async () => {
    const { client } = server.log;
    const saysUnused = server.checkUnused && (await waitFor(run(server.checkUnused))) === 0;
    await end(server.stopSignal);
    // Most steps, such as an install or a linter, never connect. The next one then starts from the same data.
    const isUnused = saysUnused || (client && findInLog(server.log.ready) && !findInLog(client));
    await (isUnused ? data.discard() : data.shrink());
  };
}
