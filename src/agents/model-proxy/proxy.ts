import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import pLimit from "p-limit";
import { listenOnLoopback } from "../../sandbox/network/free-port.ts";
import { makeTempFolder, removeFolder } from "../../sandbox/temporary.ts";
import { MODEL_APIS, TOKEN_VARIABLE } from "./account.ts";
import { meterFailure, type RunFailure, toHttpError } from "./failures.ts";
import { forward, type ForwardSettings } from "./forward.ts";
import { hasToken, readRequest } from "./request.ts";

export interface ProxySettings extends ForwardSettings {
  confined: boolean;
  /** The most requests in flight. A budget is exceeded by at most this many. */
  requests: number;
  /** Called once, before the harness is answered. No request is forwarded after it. */
  onFailure(this: void, failure: RunFailure): void;
}

/** On the sandbox's own loopback. It is below the kernel's ephemeral ports, and is not a well-known port. */
const PORT = 24_817;
const MAX_CONNECTIONS = 128;

/** Holds a sign-in for one run, so that its secret never enters the sandbox, and meters its use. */
export async function startModelProxy(settings: ProxySettings) {
  const { account } = settings;
  const { api, kind } = account;
  const token = `coppice-${randomUUID()}`;
  const limit = pLimit(settings.requests);
  const inFlight = new Map<AbortController, Promise<void>>();
  let failure: RunFailure | undefined;
  let lastError: { failure: RunFailure; hasTools: boolean; isDeclined?: boolean } | undefined;

  function refuse(response: ServerResponse, status: number, message: string): void {
    if (response.headersSent) return void response.destroy();
    response.writeHead(status, { "content-type": "application/json", "x-should-retry": "false" });
    response.end(JSON.stringify(MODEL_APIS[api].errorBody(status, message)));
  }

  function end(response: ServerResponse, cause: RunFailure): void {
    if (!failure) settings.onFailure((failure = cause));
    refuse(response, ...toHttpError(failure));
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse, signal: AbortSignal) {
    // Reading the body within the limit also bounds memory. It fails if the harness has disconnected.
    const request = await readRequest(incoming, account).catch(() => undefined);
    if (!request || signal.aborted) return void response.destroy();
    if ("status" in request) return refuse(response, request.status, request.message);
    if (failure) return end(response, failure);
    const earlier = lastError;
    try {
      const result = await forward(request, response, settings, signal);
      if (result.failure) return end(response, result.failure);
      const { hasTools } = request;
      const { requestError, isDeclined } = result;
      // A side request says nothing about the agent's own error.
      if (lastError?.hasTools && !hasTools) return;
      if (requestError) lastError = { failure: requestError, hasTools, isDeclined };
      // Only a request that started after the error shows that the harness has recovered.
      else if (request.paid && lastError === earlier) lastError = undefined;
    } catch (error) {
      end(response, meterFailure(error));
    }
  }

  const server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    if (!hasToken(incoming, token)) {
      return refuse(response, 401, "Coppice's model proxy does not know this token.");
    }
    const controller = new AbortController();
    response.once("close", () => controller.abort());
    const served = limit(() => serve(incoming, response, controller.signal)).finally(() =>
      inFlight.delete(controller),
    );
    inFlight.set(controller, served);
  });
  server.maxConnections = MAX_CONNECTIONS;
  // A harness that reuses a connection just as it times out would see an error.
  server.keepAliveTimeout = 0;
  const folder = settings.confined ? await makeTempFolder("model") : undefined;
  const ports: Record<number, string> = folder ? { [PORT]: join(folder, "model.sock") } : {};
  if (folder) await once(server.listen(ports[PORT]), "listening");
  const port = folder ? PORT : await listenOnLoopback(server);
  const url = `http://127.0.0.1:${port}`;
  const { urlVariable, keyVariable, prefix } = MODEL_APIS[api];
  const tokenVariable = api === "anthropic" && kind === "subscription" ? TOKEN_VARIABLE : keyVariable;
  const env = { [urlVariable]: url + prefix, [tokenVariable]: token };
  const chatCompletions = account.protocol === "chat-completions";

  return {
    access: { api, kind, chatCompletions, isProvider: account.server === "provider", url, token, env, ports },
    /** The error of the latest request, if it was passed on to the harness. */
    getLastError: () => lastError?.failure,
    /** Whether that error is the model's refusal of the agent's own request. */
    wasDeclined: () => Boolean(lastError?.hasTools && lastError.isDeclined),
    /** Aborts the requests in flight, and waits until they are charged. */
    async close() {
      server.close().closeAllConnections();
      for (const controller of inFlight.keys()) controller.abort();
      await Promise.all(inFlight.values());
      if (folder) await removeFolder(folder);
    },
  };
}
