import type { EnvVars } from "../contract.ts";
import { PROXY_VARIABLES, pickVariables } from "../variables.ts";
import { createProxyAgent, getUpstreamProxy, readProxy } from "./connect.ts";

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
    return proxy ? createProxyAgent(undici, proxy) : new undici.Pool(origin);
  };
  undici.setGlobalDispatcher(new undici.Agent({ factory }));
}
