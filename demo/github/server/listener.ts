import type { Http2Bindings, HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { api } from "./api.ts";
import { attachmentPath, serveAttachment } from "./attachments.ts";
import { identify } from "../rules/credentials.ts";
import { asEnterprise, withoutPrefix } from "./enterprise.ts";
import { applyEtag } from "./etags.ts";
import { gitPath, serveGit } from "../git/smart-http.ts";
import { logPath, serveLog } from "./job-logs.ts";
import { lfsPath, serveLfs } from "../git/lfs.ts";
import type { Caller, GitHubState } from "../state/state.ts";
import { isPage, servePage } from "../pages/index.ts";
import { ApiError } from "../api-error.ts";

export interface Call {
  method: string;
  /** As it was sent: still percent-encoded, but without the query, and without an Enterprise Server's prefix. */
  path: string;
  actor: string | null;
}

export interface Exchange extends Call {
  query: Record<string, string>;
  requestBody: unknown;
  /** 0 when the connection was reset. */
  status: number;
  responseBody: unknown;
}

/** One that gives `Response.error()` resets the connection. */
export type Interceptor = (
  call: Call,
  next: () => Promise<Response>,
  caller: Caller | undefined,
) => Response | Promise<Response>;

/** Returns the function that removes the interceptor. */
export type Intercept = (interceptor: Interceptor) => () => void;

/** JSON where it parses, else the text itself. */
function parse(text: string): unknown {
  try {
    return text ? JSON.parse(text) : undefined;
  } catch {
    return text;
  }
}

/** Handles every request: identifies the caller, runs the interceptors, and records API calls. */
export function createListener(github: GitHubState, record: boolean) {
  const exchanges: Exchange[] = [];
  const interceptors = new Set<Interceptor>();

  /** Bodies use Node's own streams, which are much cheaper than those of `Request` and `Response`. */
  async function handle(this: void, request: Request, { incoming, outgoing }: HttpBindings | Http2Bindings) {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname.startsWith(logPath)) return serveLog(github, pathname);
    const path = withoutPrefix(pathname);
    const input = Buffer.concat(await incoming.toArray());
    const identifyCaller = () => identify(github, request.headers.get("Authorization"));
    const identified = identifyCaller();
    const validCaller = identified instanceof ApiError ? undefined : identified;
    const call = { method: request.method, path, actor: validCaller?.user.login ?? null };
    const isLfs = lfsPath.test(path);
    const isGit = isLfs || gitPath.test(path);
    const isAttachment = attachmentPath.test(path);
    const isWebsite = !isAttachment && isPage(request, pathname);
    const body = isGit ? undefined : parse(input.toString());

    async function runInterceptors([first, ...rest]: Interceptor[]): Promise<Response> {
      if (first) return first(call, () => runInterceptors(rest), validCaller);
      if (isWebsite) return servePage(github, request, body);
      // Asked again, since a token can expire while an interceptor holds the request.
      const caller = identifyCaller();
      if (isLfs) return serveLfs(github, caller, request, input);
      if (isGit) return serveGit(github, caller, request, input);
      if (caller instanceof ApiError) return caller.reply();
      if (isAttachment) return serveAttachment(github, caller, new URL(request.url));
      const serve = (plain: Request) => api.fetch(plain, { github, caller, body });
      return path === pathname ? serve(request) : asEnterprise(request, serve);
    }

    const response = await runInterceptors([...interceptors]);
    const isApi = !isGit && !isAttachment && !isWebsite;
    const whole = Buffer.from(await response.arrayBuffer());
    const { status, headers, bytes } = isApi
      ? applyEtag(request, response, whole)
      : { status: response.status, headers: response.headers, bytes: whole };
    if (response.type === "error") {
      incoming.socket.resetAndDestroy();
    } else {
      outgoing.statusCode = status;
      for (const [name, value] of headers) outgoing.setHeader(name, value);
      outgoing.end(bytes);
    }
    if (!record || !isApi) return RESPONSE_ALREADY_SENT;
    const text = bytes.toString();
    const responseBody = headers.get("Content-Type")?.includes("json") ? parse(text) : text || undefined;
    exchanges.push({
      ...call,
      query: Object.fromEntries(searchParams),
      requestBody: body,
      status,
      responseBody,
    });
    return RESPONSE_ALREADY_SENT;
  }

  function intercept(this: void, interceptor: Interceptor) {
    interceptors.add(interceptor);
    return () => void interceptors.delete(interceptor);
  }

  return { handle, exchanges, intercept };
}
