// These texts are shown on GitHub and in the terminal, so they hold no path and no credential.
import type { MissingTool } from "../contract.ts";

const MAX_DETAIL_LENGTH = 160;
const SEE_DOCTOR = "Run `coppice doctor` where Coppice runs, to see the installer's whole message.";

export const INSTALLS_OFF: MissingTool = {
  reason: "installs are turned off",
  fix: "Install it on the `PATH` of Coppice, or set `tools.install: true` in server.yml.",
};

export const STORE_FULL: MissingTool = {
  reason: "the store of tools is full",
  fix: "Raise `limits.tools` in server.yml.",
};

export const INTERRUPTED: MissingTool = {
  reason: "its install was interrupted",
  fix: "Try again in 5 minutes.",
};

export const NOT_A_VERSION: MissingTool = {
  reason: "the version that it asks for cannot be read",
  fix: "Name a version such as `24` or `3.12.1` in `.github/coppice.yml`.",
};

export const describeNoInstaller = (installer: string): MissingTool => ({
  reason: `the installer, ${installer}, is missing`,
  fix: `Put ${installer} on the \`PATH\` of Coppice.`,
});

export const describeNoSuchVersion = (registry: string) => `${registry} does not have that version`;

export const describeNoPackage = (registry: string): MissingTool => ({
  reason: `${registry} does not have it for this kind of machine`,
  fix: "Install it on the `PATH` of Coppice.",
});

export const describeUnusableStore = (code: string): MissingTool => ({
  reason: `the store of tools cannot be written to (${code})`,
  fix: "Run `coppice doctor` where Coppice runs, to see which folder needs space or rights.",
});

/** `what` is a phrase such as "micromamba could not install it". `detail` is a line that a program printed. */
export function describeFailure(what: string, detail: string): MissingTool {
  // Every path and address has a slash, and a login has an @ or an =.
  const plain = detail
    .replaceAll(/\S*[/@=]\S*/g, "…")
    .replaceAll(/[^\w\s.,:;'()…-]/g, "")
    .replaceAll(/\s+/g, " ")
    .slice(0, MAX_DETAIL_LENGTH)
    .trim();
  return { reason: plain ? `${what} (${plain})` : what, fix: SEE_DOCTOR };
}

/** `log` is what a service's server printed. */
export function describeServerFailure(what: string, log: string): MissingTool {
  const lines = log.trim().split("\n");
  const line = lines.findLast((one) => /^Coppice could not|error|fatal/i.test(one)) ?? lines.at(-1) ?? "";
  const withoutTime = line.replace(/^(.*\d:\d\d:\d\d\S*|Coppice .*?because)/, "");
  return {
    reason: describeFailure(what, withoutTime).reason,
    fix: "Give it another version, or other settings, under `services` in `.github/coppice.yml`.",
  };
}

/** An address can hold a login, and a conda channel's a token after `/t/`. */
export const hideLogins = (log: string) => log.replaceAll(/(?<=\/\/)[^\s/]*(?=@)|(?<=\/t\/)[^\s/]+/g, "***");

/** Why a tool cannot be had. `log` is for the operator alone. */
export class ToolError extends Error {
  override name = "ToolError";
  constructor(
    readonly missing: MissingTool,
    readonly log = "",
  ) {
    super(missing.reason);
  }
}
