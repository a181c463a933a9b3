import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { join } from "node:path";
import { makeTempFolder } from "../../sandbox/temporary.ts";
import type { ModelAccess } from "../contract.ts";
import { MODEL_APIS, buildProxyEnv } from "./account.ts";
import { forward, type ForwardSettings } from "./forward.ts";
import { hasToken, readRequest } from "./request.ts";
import { slots } from "./slots.ts";
import { toHttpError, meterFailure, type RunFailure } from "./failures.ts";

export interface ProxySettings extends ForwardSettings {
  confined: boolean;
  /** How many may be in flight. A budget overshoots by no more than these. */
  requests: number;
  /** Called once, before the harness is answered. No request is sent on after it. */
  onFailure(this: void, verdict: RunFailure): void;
}

export interface ModelProxy {
  access: ModelAccess;
  /** What went wrong with the latest request, if that was left to the harness. */
  getLastError(): RunFailure | undefined;
  /** Hangs up on what is in flight, and waits until that is charged. */
  close(): Promise<void>;
}

/** On a sandbox's own loopback. It lies below the ports that the kernel hands out, and is no well-known one. */
const PORT = 24_817;
const MAX_CONNECTIONS = 128;

/** Holds a sign-in for one run, so that its secret never enters the sandbox, and meters its use. */
export async function startModelProxy(settings: ProxySettings): Promise<ModelProxy> {
  const { account } = settings;
  const token = `coppice-${randomUUID()}`;
  const inSlot = slots(settings.requests);
  const open = new Map<AbortController, Promise<void>>();
  let verdict: RunFailure | undefined;
  let setback: RunFailure | undefined;

  function refuse(response: ServerResponse, status: number, message: string): void {
    if (response.headersSent) return void response.destroy();
    response.writeHead(status, { "content-type": "application/json", "x-should-retry": "false" });
    response.end(JSON.stringify(MODEL_APIS[account.api].errorBody(status, message)));
  }

  function end(response: ServerResponse, reached: RunFailure): void {
    const isFirst = verdict === undefined;
    verdict ??= reached;
    if (isFirst) settings.onFailure(verdict);
    refuse(response, ...toHttpError(verdict));
  }

  async function serve(
    incoming: IncomingMessage,
    response: ServerResponse,
    signal: AbortSignal,
  ): Promise<void> {
    // The body is read only in a slot, which bounds the memory too. Reading fails when the harness has hung up.
    const request = await readRequest(incoming, account).catch(() => undefined);
    if (!request || signal.aborted) return void response.destroy();
    if ("status" in request) return refuse(response, request.status, request.message);
    if (verdict) return end(response, verdict);
    const earlier = setback;
    try {
      const exchanged = await forward(request, response, settings, signal);
      if (exchanged.failure) end(response, exchanged.failure);
      else if (exchanged.requestError) setback = exchanged.requestError;
      // Only a request that began after a setback shows that the harness got past it.
      else if (request.paid && setback === earlier) setback = undefined;
    } catch (error) {
      end(response, meterFailure(error));
    }
  }

  const server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    if (!hasToken(incoming, token)) {
      return refuse(response, 401, "Coppice's model proxy does not know this token.");
    }
    const hangUp = new AbortController();
    response.once("close", () => hangUp.abort());
    const served = inSlot(() => serve(incoming, response, hangUp.signal));
    open.set(
      hangUp,
      served.finally(() => open.delete(hangUp)),
    );
  });
  server.maxConnections = MAX_CONNECTIONS;
  // A harness that reuses a connection just as it times out would see an error.
  server.keepAliveTimeout = 0;
  const { port, ports, folder } = await listen(server, settings.confined);
  const url = `http://127.0.0.1:${port}`;

  return {
    access: {
      api: account.api,
      kind: account.kind,
      url,
      token,
      env: buildProxyEnv(account, url, token),
      ports,
    },
    getLastError: () => setback,
    async close() {
      server.close().closeAllConnections();
      for (const hangUp of open.keys()) hangUp.abort();
      await Promise.all(open.values());
      if (folder) await rm(folder, { recursive: true, force: true });
    },
  };
}

interface Address {
  port: number;
  ports: ModelAccess["ports"];
  folder?: string;
}

async function listen(server: Server, confined: boolean): Promise<Address> {
  if (confined) {
    const folder = await makeTempFolder("model");
    const socket = join(folder, "model.sock");
    await once(server.listen(socket), "listening");
    return { port: PORT, ports: { [PORT]: socket }, folder };
  }
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = server.address();
  if (address === null || typeof address === "string") throw new Error("The model proxy was given no port.");
  return { port: address.port, ports: {} };
}
