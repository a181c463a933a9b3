import type { Launch } from "../../../sandbox/contract.ts";
import { NODE } from "../../../sandbox/variables.ts";
import { type Server, startServer } from "./server.ts";
import { openStepData } from "./step-data.ts";

/**
 * These would change the Node that runs the servers. With no sandbox, the last two may name the user's own folders, where
 * all checkouts would share their data and logs.
 */
const FOR_COMMAND_ONLY = /^(NODE_|LD_|DYLD_|OPENSSL_|HOME$|TMPDIR$)/;

interface Plan {
  servers: Server[];
  step: number;
  confined: boolean;
  /** The command's variables that the supervisor must not have itself. */
  env: Record<string, string>;
}

/** Has a small program in the sandbox start the servers, run the command, and stop them. */
export function wrapWithServers(launch: Launch, servers: Server[], confined: boolean): Launch {
  const pick = (isForCommand: boolean) =>
    Object.fromEntries(
      Object.entries(launch.env ?? {}).filter(([name]) => FOR_COMMAND_ONLY.test(name) === isForCommand),
    );
  const plan: Plan = { servers, step: launch.step ?? 1, confined, env: pick(true) };
  const source = `(${supervise.toString()})(JSON.parse(process.env.COPPICE_SERVICES), ${openStepData.toString()}, ${startServer.toString()})`;
  return {
    ...launch,
    prefix: [NODE, "-e", source, "--", ...(launch.prefix ?? [])],
    // It holds passwords, and every user of the host can read a command line.
    env: { ...pick(false), COPPICE_SERVICES: JSON.stringify(plan) },
  };
}

/** Runs in the sandbox, from its source text, so it cannot use anything else in this module. */
async function supervise(
  plan: Plan,
  openData: typeof openStepData,
  start: typeof startServer,
): Promise<void> {
  const fs = process.getBuiltinModule("node:fs");
  const { spawn } = process.getBuiltinModule("node:child_process");
  const NOT_STARTED = 125;
  const command = process.argv.slice(1);
  // Agents stop their dev servers with `pkill node`, which must not match this process.
  process.title = "coppice-services";
  delete process.env.COPPICE_SERVICES;

  const stops = await Promise.all(
    plan.servers.map(async (server) => {
      try {
        return await start(server, await openData(server, plan.step), plan.confined);
      } catch (error) {
        const { message, cause = "" } = error instanceof Error ? error : new Error(String(error));
        const lines = [cause, `Coppice could not start ${server.title}, because ${message}`];
        fs.writeSync(2, `${lines.filter(Boolean).join("\n")}\n`);
        return undefined;
      }
    }),
  );
  // What the command did to their files must not change its result.
  const stopAll = () => Promise.allSettled(stops.map(async (stop) => stop?.()));
  if (stops.includes(undefined)) {
    await stopAll();
    process.exit(NOT_STARTED);
  }

  // A signal to the whole group reaches the command too, which decides what comes of it.
  const signals = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"];
  for (const signal of signals) process.on(signal, () => {});
  const env = { ...process.env, ...plan.env };
  const child = spawn("/bin/sh", ["-c", 'exec "$@"', "coppice", ...command], { env, stdio: "inherit" });
  // Only the command holds its input and output from here on.
  for (const descriptor of [0, 1, 2]) {
    fs.closeSync(descriptor);
    fs.openSync("/dev/null", "r+");
  }
  const [code, signal] = await process.getBuiltinModule("node:events").once(child, "exit");
  await stopAll();
  if (signal === null) process.exit(code);
  // Removing the last listener restores the default action, even for a signal that Node ignores.
  if (signal !== "SIGKILL") process.on(signal, () => {}).removeAllListeners(signal);
  process.kill(process.pid, signal);
}
