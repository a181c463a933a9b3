import type { ServerConfig } from "../../../config/schema/server.ts";
import type { Sandbox } from "../../../sandbox/contract.ts";
import { contains, findSystemPaths } from "../../../sandbox/file-system.ts";
import { SandboxUnavailableError } from "../../../sandbox/open.ts";
import { getLoginFiles, openServerSandbox } from "../../../server/sandbox.ts";
import { judgeCaps } from "./caps.ts";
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
