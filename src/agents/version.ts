import { mkdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { z } from "zod";
import type { HarnessConfig } from "../config/schema/harnesses.ts";
import { type Ending, type Launch, type Sandbox, succeeded } from "../sandbox/contract.ts";
import { LogTail } from "../sandbox/log-tail.ts";
import { withTempFolder } from "../sandbox/temporary.ts";
import { readOutput, toJsonLine, tryParseJson } from "./lines.ts";

const LIMITS = { time: 60_000, output: 2 ** 20 };
const VERSION = /\d+\.\d+(\.\d+)?([-+][\w.+-]{1,40})?/;
/** These download the agent at each start. */
const PACKAGE_RUNNERS = ["npx", "pnpx", "bunx", "uvx"];
const INITIALIZE = {
  jsonrpc: "2.0",
  id: 0,
  method: "initialize",
  params: { protocolVersion: 1, clientCapabilities: {} },
};
const initializeResponse = z.object({
  id: z.literal(INITIALIZE.id),
  result: z.object({
    protocolVersion: z.number(),
    agentInfo: z.object({ version: z.string() }).optional().catch(undefined),
  }),
});

/** `reason` completes a sentence that starts with the program's name. */
type StartCheck = { runs: true; version?: string } | { runs: false; reason: string; log: string };

/** Starts a harness without giving it work. An ACP agent has no `--version`, and reports it in the handshake. */
export function readVersion(config: HarnessConfig, sandbox: Sandbox): Promise<StartCheck> {
  if (config.type === "acp") return checkAcpHandshake(config, sandbox);
  return withLaunch(config, async (launch) => {
    const command = [...config.command, "--version"];
    const { ending, stdout, log } = await sandbox.run({ ...launch, command });
    if (!succeeded(ending)) return { runs: false, reason: describeEnding(ending), log };
    return { runs: true, version: (VERSION.exec(stdout) ?? VERSION.exec(log))?.[0] };
  });
}

export function checkAcpHandshake(config: HarnessConfig, sandbox: Sandbox, signal?: AbortSignal) {
  return withLaunch(config, async (launch) => {
    const running = await sandbox.start({ ...launch, signal });
    const log = new LogTail();
    let answer: StartCheck | undefined;
    let refused = false;
    running.stdin.write(toJsonLine(INITIALIZE));
    function onLine(line: string): void {
      log.addLine(line);
      const message = tryParseJson(line);
      if (!initializeResponse.pick({ id: true }).safeParse(message).success) return;
      const result = initializeResponse.safeParse(message).data?.result;
      if (result) answer = { runs: true, version: VERSION.exec(result.agentInfo?.version ?? "")?.[0] };
      refused = !result;
      running.stop();
    }
    const { ending } = await readOutput(running, onLine, log.addLine);
    const reason = refused
      ? "refused ACP's greeting"
      : `${describeEnding(ending)} and did not answer ACP's greeting`;
    return answer ?? { runs: false, reason, log: log.text };
  });
}

/** Launches like a run, but with an empty home, no checkout and no secrets. */
function withLaunch(
  config: HarnessConfig,
  check: (launch: Launch) => Promise<StartCheck>,
): Promise<StartCheck> {
  return withTempFolder("version", async (scratch) => {
    const cwd = { source: join(scratch, "work"), target: "/workspace", writable: true };
    const home = { source: join(scratch, "home"), target: "/home/coppice", writable: true };
    for (const { source } of [cwd, home]) await mkdir(source);
    return check({
      command: config.command,
      mounts: { cwd, home, extra: config.mounts.map((source) => ({ source, target: source })) },
      limits: LIMITS,
      env: config.env,
      network: PACKAGE_RUNNERS.includes(basename(config.command[0] ?? "")),
      mountProgram: true,
    });
  }).catch((error: unknown) => ({ runs: false, reason: "could not be started", log: String(error) }));
}

function describeEnding(ending: Ending): string {
  switch (ending.kind) {
    case "exit":
      return `exited with code ${ending.code}`;
    case "killed":
      return `was killed by ${ending.signal}`;
    case "limit":
      if ("amount" in ending) return `passed \`limits.${ending.limit}\` of server.yml`;
      return ending.limit === "output" ? "printed too much" : `ran for ${LIMITS.time / 1000} s`;
    case "stopped":
      return "was stopped";
  }
}
