import { ConfigError } from "../../text/errors.ts";
import { installArchive } from "./archive.ts";
import { type InstallTarget, isInstalledFile } from "./install-target.ts";
import type { Archive, ListedAgent } from "./listing.ts";
import { installFromNpm } from "./npm.ts";
import { installWithUv } from "./uv.ts";

const PLATFORM = `${process.platform}-${process.arch.replace("x64", "x86_64").replace("arm64", "aarch64")}`;

const INSTALLERS = { npm: installFromNpm, uv: installWithUv };

type Start = Pick<Archive, "args" | "env">;
type Source = ({ kind: "binary" } & Archive) | ({ kind: "npm" | "uv"; package: string } & Start);

/** Prefers npm to an archive with no checksum, because npm verifies what it downloads. */
export function chooseSource({ distribution: { binary, npx, uvx } }: ListedAgent): Source | undefined {
  const archive = binary?.[PLATFORM];
  if (archive && (archive.sha256 || !npx)) return { kind: "binary", ...archive };
  if (npx) return { kind: "npm", ...npx };
  return uvx && { kind: "uv", ...uvx };
}

export const noSourceError = ({ name }: ListedAgent) =>
  new ConfigError(
    `${name} has no build for ${PLATFORM}. \`coppice harness search\` shows the agents that have.`,
  );

/** Installs into `target.folder`, and returns the command that starts the agent. */
export async function install(target: InstallTarget, agent: ListedAgent, source: Source, registry: URL) {
  const program =
    source.kind === "binary"
      ? await installArchive(target, source, registry)
      : await INSTALLERS[source.kind](target, source.package, agent.version);
  if (!(await isInstalledFile(target, program))) {
    throw new ConfigError(
      `${agent.name} was fetched, but ${program} is missing or leads out of its folder. Tell the agent's authors.`,
    );
  }
  return [program, ...source.args];
}
