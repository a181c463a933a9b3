import { existsSync } from "node:fs";
import { howToInstall, type SystemPackage } from "../config/system-packages.ts";
import { readProcFile } from "./caps/proc.ts";
import { type EnvVars, type Sandbox, type SandboxSettings, succeeded } from "./contract.ts";
import { findProgram } from "./program.ts";
import { withTempFolder } from "./temporary.ts";

export class SandboxUnavailableError extends Error {
  override name = "SandboxUnavailableError";
  /** `reason` is the cause and the fix, without the suggestion of `sandbox: none`. */
  constructor(
    readonly reason: string,
    readonly missingPackage?: SystemPackage,
  ) {
    super(
      `The sandbox cannot run here. ${reason}\n` +
        "To run agents with no sandbox, and so with all the rights of this user, put `sandbox: none` in server.yml.",
    );
  }
}

/** Returns the sandbox only after a process has run in it. */
export async function probe(settings: SandboxSettings, hostEnv: EnvVars, open: (bwrap: string) => Sandbox) {
  if (process.platform !== "linux") {
    throw new SandboxUnavailableError(
      `bubblewrap needs Linux, and this is ${process.platform}. Run the worker on Linux, in a virtual machine if need be.`,
    );
  }
  const bwrap = await findProgram("bwrap", hostEnv.PATH);
  if (bwrap === undefined) {
    throw new SandboxUnavailableError(
      `\`bwrap\` is not on PATH. ${howToInstall("bubblewrap", hostEnv.PATH)}`,
      "bubblewrap",
    );
  }
  const missing = settings.mounts.find((path) => !existsSync(path));
  if (missing !== undefined) {
    throw new SandboxUnavailableError(
      `\`mounts\` in server.yml names ${missing}, which does not exist. Create it, or take it off the list.`,
    );
  }

  const sandbox = open(bwrap);
  const { ending, log } = await withTempFolder("probe", (source) =>
    sandbox.run({
      command: ["/bin/sh", "-c", ":"],
      mounts: { cwd: { source, target: "/probe" }, home: { source, target: "/home/probe" }, extra: [] },
      limits: { time: 60_000 },
    }),
  );
  if (succeeded(ending)) return sandbox;
  throw new SandboxUnavailableError(`bubblewrap failed with "${log.trim()}". ${suggestFix(bwrap)}`);
}

function suggestFix(bwrap: string): string {
  const readSetting = (name: string) => readProcFile(`/proc/sys/${name}`).trim();
  if (existsSync("/.dockerenv") || existsSync("/run/.containerenv")) {
    return (
      "This is a container, and containers forbid user namespaces by default. Start it with " +
      "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
    );
  }
  if (readSetting("kernel/apparmor_restrict_unprivileged_userns") === "1") {
    return (
      `AppArmor restricts user namespaces. Give ${bwrap} a profile that allows \`userns\`, or run ` +
      "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
    );
  }
  if (readSetting("kernel/unprivileged_userns_clone") === "0") {
    return "User namespaces are off. Run `sudo sysctl kernel.unprivileged_userns_clone=1`.";
  }
  if (readSetting("user/max_user_namespaces") === "0") {
    return "User namespaces are off. Run `sudo sysctl user.max_user_namespaces=15000`.";
  }
  return "It needs user namespaces. See that no container, seccomp filter or `RestrictNamespaces=` of systemd forbids them.";
}
