import { existsSync } from "node:fs";
import { howToInstall, type SystemPackage } from "../config/system-packages.ts";
import { type EnvVars, type Sandbox, type SandboxSettings, succeeded } from "./contract.ts";
import { diagnose } from "./diagnose.ts";
import { findProgram } from "./program.ts";
import { withTempFolder } from "./temporary.ts";
import { NODE } from "./variables.ts";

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

/** Prints the first of its arguments that does not start, and then what that says. */
const START_EACH = `for program; do
  said=$("$program" --version 2>&1) || { printf '%s\\n%s' "$(command -v "$program" || echo "$program")" "$said"; exit 1; }
done`;

/** Returns the sandbox only after the programs that every run needs have started in it. */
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
  // A git that is missing altogether is reported where its version is checked.
  const git = (await findProgram("git", hostEnv.PATH)) ? ["git"] : [];
  const results = await withTempFolder("probe", (source) => {
    const start = (programs: string[], internal: boolean) =>
      sandbox.run({
        command: ["/bin/sh", "-c", START_EACH, "probe", ...programs],
        mounts: { cwd: { source, target: "/probe" }, home: { source, target: "/home/probe" }, extra: [] },
        limits: { time: 60_000 },
        internal,
      });
    return Promise.all([start([NODE, ...git], true), start(["node"], false)]);
  });
  const failed = results.find(({ ending }) => !succeeded(ending));
  if (!failed) return sandbox;
  const [program, ...said] = failed.stdout.trim().split("\n");
  throw new SandboxUnavailableError(
    program
      ? `${program} does not start in it: "${said.join(" ")}". Add the folder that it is installed in to \`mounts\` in server.yml.`
      : `bubblewrap failed with "${failed.log.trim()}". ${diagnose(bwrap, hostEnv)}`,
  );
}
