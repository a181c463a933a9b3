import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { EnvVars, Launch, Mount } from "../contract.ts";
import { createRegistryFinder } from "../registries/list.ts";
import { CERTIFICATE_VARIABLES, LOOPBACK_HOSTS, pickVariables, YARN_PROXY_VARIABLES } from "../variables.ts";
import { AllowList } from "./allow-list.ts";
import type { BridgePlan } from "./bridge.ts";
import { buildJavaSettings } from "./java.ts";
import { type Proxy, startProxy } from "./proxy.ts";

const PROXY_SOCKET = "/run/coppice/proxy.sock";
const SETTINGS_FOLDER = "/run/coppice/registries";
/** On the sandbox's own loopback, and above the kernel's ephemeral ports. Java's settings must name it in advance. */
const PROXY_PORT = 61_380;
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", ...YARN_PROXY_VARIABLES];

/** One launch's proxy, with all that the sandbox needs in order to use it. */
export interface Network extends Proxy {
  mounts: Mount[];
  /** Maps the path of each settings file to its place in one mounted folder. */
  links: [string, string][];
  /** The launch's own variables, with those for the network. */
  env: Record<string, string>;
  /** Goes before the command. */
  prefix: string[];
  bridge: BridgePlan;
}

/** Several variables often name one file. It is mounted once. */
function mountCertificates(hostEnv: EnvVars): { mounts: Mount[]; env: Record<string, string> } {
  const given = { DENO_CERT: hostEnv.NODE_EXTRA_CA_CERTS, ...hostEnv };
  const targets = new Map<string, string>();
  const env: Record<string, string> = {};
  for (const [variable, source] of Object.entries(pickVariables(given, CERTIFICATE_VARIABLES))) {
    if (!existsSync(source)) continue;
    env[variable] = targets.get(source) ?? `/run/coppice/${variable}.pem`;
    targets.set(source, env[variable]);
  }
  return { mounts: [...targets].map(([source, target]) => ({ source, target })), env };
}

export function createNetworkOpener(allow: string[], hostEnv: EnvVars) {
  const findRegistries = createRegistryFinder(hostEnv);

  return async (scratch: string, launch: Launch): Promise<Network> => {
    const registries = await findRegistries(launch.path);
    const list = new AllowList(
      [...allow, ...(launch.allow ?? []), ...registries.allow],
      registries.hostFinders,
    );
    const isOwn = (port: number) => launch.ownPorts?.includes(port);
    const addresses = list.getLoopbackEntries().filter(({ port }) => !isOwn(port));
    let port = PROXY_PORT;
    while (launch.ports?.[port] || isOwn(port) || addresses.some((address) => address.port === port)) port++;

    const java = registries.mirrors && buildJavaSettings(port, registries.mirrors);
    const settings = [...registries.files, ...(java?.files ?? [])];
    const folder = join(scratch, "registries");
    if (settings.length > 0) mkdirSync(folder);
    for (const [index, { text }] of settings.entries()) writeFileSync(join(folder, String(index)), text);
    const { mounts: certificates, env: certificateVariables } = mountCertificates(hostEnv);
    const fileVariables = settings.flatMap(({ variable, target }) => (variable ? [[variable, target]] : []));

    const socket = join(scratch, "proxy.sock");
    return {
      ...(await startProxy(socket, list, hostEnv)),
      mounts: [
        { source: socket, target: PROXY_SOCKET },
        ...certificates,
        ...(settings.length > 0 ? [{ source: folder, target: SETTINGS_FOLDER }] : []),
      ],
      links: settings.map(({ target }, index) => [target, join(SETTINGS_FOLDER, String(index))]),
      env: {
        ...registries.env,
        ...Object.fromEntries(fileVariables),
        ...certificateVariables,
        NO_PROXY: LOOPBACK_HOSTS,
        no_proxy: LOOPBACK_HOSTS,
        NODE_USE_ENV_PROXY: "1",
        ...launch.env,
        ...(java && { GRADLE_OPTS: `${java.gradleOptions} ${launch.env?.GRADLE_OPTS ?? ""}`.trim() }),
        ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, `http://127.0.0.1:${port}`])),
      },
      prefix: java?.prefix ?? [],
      bridge: { sockets: [{ path: PROXY_SOCKET, port }], mirrored: { proxy: PROXY_SOCKET, addresses } },
    };
  };
}
