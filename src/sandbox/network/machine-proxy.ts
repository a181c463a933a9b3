import { once } from "node:events";
import type { buildConnector } from "undici";
import type { EnvVars } from "../contract.ts";
import { PROXY_VARIABLES, pickVariables } from "../variables.ts";
import { connectTo, createProxyAgent, getUpstreamProxy, readProxy, startTls } from "./connect.ts";

const CONNECT_TIMEOUT_MS = 30_000;

/** undici has a tunnel too, but `fetch` reports a proxy's refusal of that one as "Request was cancelled". */
function createTunnelConnector(env: EnvVars): buildConnector.connector {
  async function open(host: string, port: number) {
    const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
    const socket = startTls(await connectTo({ host, port }, env, signal), host);
    await once(socket, "secureConnect", { signal }).catch((error: unknown) => {
      socket.destroy();
      throw error;
    });
    return socket;
  }
  return ({ hostname, port }, done) =>
    void open(hostname, Number(port || 443)).then(
      (socket) => done(null, socket),
      (error: Error) => done(error, null),
    );
}

/**
 * Sends every `fetch` of this process through the machine's proxy, and with it Octokit, Probot and the relay.
 * Throws a ConfigError if a proxy's address is wrong.
 */
export async function useMachineProxy(env: EnvVars): Promise<void> {
  const proxies = [readProxy(true, env), readProxy(false, env)];
  if (!proxies.some(Boolean)) return;
  // They may come from `.env`, and git and LFS look for them here.
  Object.assign(process.env, pickVariables(env, PROXY_VARIABLES));
  const undici = await import("undici");
  const factory = (origin: string | URL) => {
    const { hostname, protocol } = new URL(origin);
    const proxy = getUpstreamProxy(hostname, protocol === "https:", env);
    if (proxy && protocol === "http:") return createProxyAgent(undici, proxy);
    return new undici.Pool(origin, { connect: proxy && createTunnelConnector(env) });
  };
  undici.setGlobalDispatcher(new undici.Agent({ factory }));
}
