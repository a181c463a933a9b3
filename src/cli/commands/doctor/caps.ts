import type { Enforcer } from "../../../sandbox/contract.ts";
import { type Finding, reporter } from "./finding.ts";

const DELEGATE =
  "Run Coppice on Linux with cgroup v2, as a systemd service with `User=` and `Delegate=yes`, like deploy/coppice.service. " +
  "If it does, `systemd-run --pipe --uid=coppice -p Delegate=yes coppice doctor` checks as that service would.";

/** Describes this process. A service has another cgroup than a shell, so its result may differ. */
export function judgeCaps(enforcer: Enforcer): Finding[] {
  const both = "`limits.memory` and `limits.processes`";
  const { fine, warning } = reporter("sandbox", "caps", enforcer);
  const disk = reporter("sandbox", "disk-cap").fine(
    "`limits.disk` is measured, not enforced by the kernel. For a hard bound, give COPPICE_HOME/workers a volume or a quota.",
  );
  if (enforcer.by === "cgroup") return [fine(`The kernel enforces ${both}.`), disk];
  const instead =
    enforcer.by === "watchdog"
      ? "A watchdog looks twice a second, so a sandbox can pass them for a moment."
      : "Nothing else does.";
  const text = `The kernel does not enforce ${both}, because ${enforcer.why}. ${instead}`;
  return [warning(text, DELEGATE), disk];
}
