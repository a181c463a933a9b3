import type { ServerConfig } from "../../../config/schema/server.ts";
import type { Sandbox } from "../../../sandbox/contract.ts";
import { contains, findSystemPaths } from "../../../sandbox/file-system.ts";
import { SandboxUnavailableError } from "../../../sandbox/open.ts";
import { getLoginFiles, openServerSandbox } from "../../../server/sandbox.ts";
import { judgeCaps } from "./caps.ts";
import type { CheckResult, Finding } from "./finding.ts";
import type { Settings } from "./settings.ts";

const about = { subject: "sandbox", topic: "sandbox" };

export async function checkSandbox({ environment, config, file }: Settings): Promise<CheckResult<Sandbox>> {
  try {
    const sandbox = await openServerSandbox(environment, config);
    const finding: Finding = sandbox.confined
      ? { ...about, level: "fine", text: "A process ran in bubblewrap." }
      : {
          ...about,
          level: "warning",
          text: "There is none: agents and tests can reach all that this user can, keys included.",
          fix: `On Linux, install bubblewrap and take \`sandbox: none\` out of ${file}.`,
        };
    const caps = sandbox.enforcer ? judgeCaps(sandbox.enforcer) : [];
    return {
      findings: [finding, ...(sandbox.confined ? findExposedLogins(config) : []), ...caps],
      found: sandbox,
    };
  } catch (error) {
    if (!(error instanceof SandboxUnavailableError)) throw error;
    const text = "It cannot run here, so no worker can start, and no harness was tried.";
    return {
      findings: [{ ...about, level: "problem", text, fix: error.reason, install: error.missingPackage }],
    };
  }
}

/** The mask over a login is gone once the file is replaced, which each renewal does. */
function findExposedLogins(config: ServerConfig): Finding[] {
  const own = [...Object.values(config.harnesses), ...Object.values(config.mcp)];
  const mounts = [
    ...findSystemPaths(),
    ...config.mounts,
    ...own.flatMap((entry) => ("mounts" in entry ? entry.mounts : [])),
  ];
  return getLoginFiles(config).flatMap((login): Finding[] => {
    const mount = mounts.find((folder) => contains(folder, login));
    if (!mount) return [];
    const text = `The login ${login} lies in ${mount}, which sandboxes see. It is hidden, but not from a run during which it is renewed.`;
    return [
      { ...about, topic: "login", level: "warning", text, fix: "Move it to a folder that is not mounted." },
    ];
  });
}
