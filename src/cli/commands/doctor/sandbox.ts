import type { ServerConfig } from "../../../config/schema/server.ts";
import type { Sandbox, Enforcer } from "../../../sandbox/contract.ts";
import { contains, findSystemPaths } from "../../../sandbox/file-system.ts";
import { SandboxUnavailableError } from "../../../sandbox/probe.ts";
import { getLoginFiles, openServerSandbox } from "../../../server/sandbox.ts";
import { type CheckResult, type Finding, reporter } from "./finding.ts";
import type { Settings } from "../../../config/env/settings.ts";

const { fine, warning, problem } = reporter("sandbox", "sandbox");

export async function checkSandbox({ env, config, file }: Settings): Promise<CheckResult<Sandbox>> {
  try {
    const sandbox = await openServerSandbox(env, config);
    const findings = sandbox.confined
      ? [fine("A process ran in bubblewrap."), ...findExposedLogins(config)]
      : [
          warning(
            "There is none: agents and tests can reach all that this user can, keys included.",
            `On Linux, install bubblewrap and take \`sandbox: none\` out of ${file}.`,
          ),
        ];
    if (sandbox.enforcer) findings.push(...judgeCaps(sandbox.enforcer));
    return { findings, found: sandbox };
  } catch (error) {
    if (!(error instanceof SandboxUnavailableError)) throw error;
    const text = "It cannot run here, so no worker can start, and no harness was tried.";
    return { findings: [problem(text, error.reason, { install: error.missingPackage })] };
  }
}

/** The sandbox hides a login file by mounting over it. That stops working when a renewal replaces the file. */
function findExposedLogins(config: ServerConfig): Finding[] {
  const entries = [...Object.values(config.harnesses), ...Object.values(config.mcp)];
  const mounts = [
    ...findSystemPaths(),
    ...config.mounts,
    ...entries.flatMap((entry) => ("mounts" in entry ? entry.mounts : [])),
  ];
  return getLoginFiles(config).flatMap((login): Finding[] => {
    const mount = mounts.find((folder) => contains(folder, login));
    if (!mount) return [];
    const text = `The login ${login} lies in ${mount}, which sandboxes see. It is hidden, but not from a run during which it is renewed.`;
    return [reporter("sandbox", "login").warning(text, "Move it to a folder that is not mounted.")];
  });
}

const DELEGATE =
  "Run Coppice on Linux with cgroup v2, as a systemd service with `User=` and `Delegate=yes`, like deploy/coppice.service. " +
  "If it does, `systemd-run --pipe --uid=coppice -p Delegate=yes coppice doctor` checks as that service would.";

/** Describes this process. A service has another cgroup than a shell, so its result may differ. */
export function judgeCaps(enforcer: Enforcer): Finding[] {
  const both = "`limits.memory` and `limits.processes`";
  const caps = reporter("sandbox", "caps", enforcer);
  const disk = reporter("sandbox", "disk-cap").fine(
    "`limits.disk` is measured, not enforced by the kernel. For a hard bound, give COPPICE_HOME/workers a volume or a quota.",
  );
  if (enforcer.by === "cgroup") return [caps.fine(`The kernel enforces ${both}.`), disk];
  const instead =
    enforcer.by === "watchdog"
      ? "A watchdog looks twice a second, so a sandbox can pass them for a moment."
      : "Nothing else does.";
  const text = `The kernel does not enforce ${both}, because ${enforcer.why}. ${instead}`;
  return [caps.warning(text, DELEGATE), disk];
}
