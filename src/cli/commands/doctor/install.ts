import { spawn } from "node:child_process";
import { once } from "node:events";
import { formatSteps, type InstallStep, findInstallSteps } from "../../../config/system-packages.ts";
import type { Finding } from "./finding.ts";

const STANDARD_ERROR = 2;

export const getMissingPackages = (findings: Finding[]) => [
  ...new Set(findings.flatMap((finding) => (finding.level === "fine" ? [] : (finding.install ?? [])))),
];

/** Returns whether anything was run. All output goes to standard error, so that `--json` stays valid. */
export async function installMissing(findings: Finding[]): Promise<boolean> {
  const packages = getMissingPackages(findings);
  if (packages.length === 0) {
    console.error("No program of the system is missing, so --fix has nothing to install.\n");
    return false;
  }
  const steps = findInstallSteps(packages, process.env.PATH);
  if (!steps) {
    console.error(
      `No package manager that Coppice knows is on PATH. Install ${packages.join(", ")} yourself.\n`,
    );
    return false;
  }
  console.error(`Running: ${formatSteps(steps)}`);
  let failure: string | undefined;
  // Only the last step installs, so only its failure counts.
  for (const step of steps) failure = await runStep(step);
  console.error(`${failure ?? "Done."} Checking again.\n`);
  return true;
}

async function runStep([program, ...args]: InstallStep): Promise<string | undefined> {
  const child = spawn(program, args, { stdio: ["inherit", STANDARD_ERROR, STANDARD_ERROR] });
  try {
    await once(child, "exit");
  } catch {
    return `\`${program}\` cannot be run.${program === "sudo" ? " Run that command as root, without it." : ""}`;
  }
  return child.exitCode === 0
    ? undefined
    : `That failed, with ${child.signalCode ?? `exit code ${child.exitCode}`}.`;
}
