import type { Enforcer } from "../../../sandbox/caps/contract.ts";
import type { Finding } from "./finding.ts";

const subject = "sandbox";
const DELEGATE =
  "Run Coppice on Linux with cgroup v2, as a systemd service with `User=` and `Delegate=yes`, like deploy/coppice.service. " +
  "If it does, `systemd-run --pipe --uid=coppice -p Delegate=yes coppice doctor` checks as that service would.";

/** It speaks of this process, and a service has a cgroup other than that of a shell. */
export function judgeCaps(enforcer: Enforcer): Finding[] {
  const both = "`limits.memory` and `limits.processes`";
  const about = { subject, topic: "caps", facts: enforcer };
  const disk: Finding = {
    subject,
    topic: "disk-cap",
    level: "fine",
    text: "`limits.disk` is measured, not enforced by the kernel. For a hard bound, give COPPICE_HOME/workers a volume or a quota.",
  };
  if (enforcer.by === "cgroup")
    return [{ ...about, level: "fine", text: `The kernel enforces ${both}.` }, disk];
  const instead =
    enforcer.by === "watchdog"
      ? "A watchdog looks twice a second, so a sandbox can pass them for a moment."
      : "Nothing else does.";
  const text = `The kernel does not enforce ${both}, because ${enforcer.why}. ${instead}`;
  return [{ ...about, level: "warning", text, fix: DELEGATE }, disk];
}
