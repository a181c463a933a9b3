import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { EnvVars, Mount } from "../contract.ts";
import { findRegistries } from "../registries/list.ts";
import { CERTIFICATE_VARIABLES, LOOPBACK_HOSTS, pickVariables, YARN_PROXY_VARIABLES } from "../variables.ts";
import { AllowList } from "./allow-list.ts";
import type { BridgePlan } from "./bridge.ts";
import { type Proxy, startProxy } from "./proxy.ts";

const PROXY_SOCKET = "/run/coppice/proxy.sock";

/** One launch's proxy, with all that the sandbox needs in order to use it. */
export interface Network extends Proxy {
  mounts: Mount[];
  env: Record<string, string>;
  bridge: BridgePlan;
}

export function createNetworkOpener(allow: string[], hostEnv: EnvVars) {
  let cached: ReturnType<typeof findRegistries> | undefined;

  return async (scratch: string, extraHosts: string[] = []): Promise<Network> => {
    const registries = await (cached ??= findRegistries(hostEnv));
    const list = new AllowList([...allow, ...extraHosts, ...registries.allow], registries.hostFinders);
    const socket = join(scratch, "proxy.sock");
    const certificates = Object.entries(pickVariables(hostEnv, CERTIFICATE_VARIABLES))
      .filter(([, source]) => existsSync(source))
      .map(([variable, source]) => ({ variable, source, target: `/run/coppice/${variable}.pem` }));
    const settings = registries.files.map(({ text, ...file }, index) => {
      const source = join(scratch, `settings-${index}`);
      writeFileSync(source, text);
      return { ...file, source };
    });
    const files = [...certificates, ...settings];
    const fileVariables = files.flatMap(({ variable, target }) => (variable ? [[variable, target]] : []));
    const variables = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", ...YARN_PROXY_VARIABLES];

    return {
      ...(await startProxy(socket, list, hostEnv)),
      mounts: [{ source: socket, target: PROXY_SOCKET }, ...files],
      env: {
        ...registries.env,
        ...Object.fromEntries(fileVariables),
        NO_PROXY: LOOPBACK_HOSTS,
        no_proxy: LOOPBACK_HOSTS,
        NODE_USE_ENV_PROXY: "1",
      },
      bridge: {
        sockets: [{ path: PROXY_SOCKET, port: 0, variables }],
        mirrored: { proxy: PROXY_SOCKET, addresses: list.getLoopbackEntries() },
      },
    };
  };
}
