import type { EnvConfig } from "../config/env/env-config.ts";
import type { ServerConfig } from "../config/schema/server.ts";
import type { Sandbox } from "../sandbox/contract.ts";
import { openSandbox } from "../sandbox/open.ts";
import { freeDiskSpace } from "../worktrees/checkout/free-disk.ts";

/** Opens the sandbox that server.yml asks for, with Coppice's data and every secret file hidden. */
export function openServerSandbox(
  { home, variables, secretFiles, redisUrl }: EnvConfig,
  config: ServerConfig,
  alsoHidden: string[] = [],
): Promise<Sandbox> {
  const hidden = [
    home,
    ...alsoHidden,
    ...secretFiles,
    ...(config.signing ? [config.signing.key] : []),
    ...getLoginFiles(config).flatMap((login) => [login, `${login}.lock`]),
    ...(redisUrl?.startsWith("unix://") ? [redisUrl.slice("unix://".length)] : []),
  ];
  const { memory, processes, disk, "free-disk": minBytes, work } = config.limits;
  const keep = Math.min(work, minBytes / 8);
  return openSandbox(
    {
      kind: config.sandbox,
      allow: config.network.allow,
      mounts: config.mounts,
      hidden,
      caps: { memory, processes, disk },
      freeDisk: {
        minBytes,
        makeRoom: (sandbox, mounts, since) => freeDiskSpace(sandbox, mounts, since, keep),
      },
    },
    variables,
  );
}

export const getLoginFiles = ({ harnesses }: ServerConfig): string[] =>
  Object.values(harnesses)
    .flatMap(({ accounts }) => Object.values(accounts))
    .flatMap(({ login }) => login ?? []);
