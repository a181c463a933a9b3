import { getUpstreamProxy } from "../../sandbox/network/connect.ts";
import type { PushResult, Remote } from "../contract.ts";
import { mirrorEnvironment } from "./git.ts";

const TIMEOUT_MS = 30 * 60_000;
const SILENCE_SECONDS = 120;

/** The only variables that git inherits: the machine's certificates, and the hosts that need no proxy. */
const INHERITED = /^(no_proxy|ssl_cert_file|ssl_cert_dir|git_ssl_cainfo)$/i;

/** A whole line, so that a rule's message or a file's name cannot match. */
const SERVER_FAULT =
  /^(Internal Server Error|Service Unavailable|Bad Gateway|Gateway Time-?out|fatal error in commit_refs)$/im;

interface Reply {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/** The proxy is chosen here, since git reads its variables by other rules than the rest of Coppice. */
export function getNetworkVariables({ url }: Remote) {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));
  if (!/^https?:/.test(url)) return inherited;
  const { hostname, protocol } = new URL(url);
  const proxy = getUpstreamProxy(hostname, protocol === "https:", process.env);
  if (!proxy) return inherited;
  const user = proxy.username && `${proxy.username}:${proxy.password}@`;
  // A URL leaves out a default port, and git's own default is 1080.
  const port = proxy.port || (proxy.protocol === "https:" ? 443 : 80);
  const address = `${proxy.protocol}//${user}${proxy.hostname}:${port}`;
  return { ...inherited, http_proxy: address, https_proxy: address };
}

/** Runs a request with the remote's header `Authorization`, if it gets one. */
export function withAuthorization<Result>(
  { withToken }: Remote,
  send: (authorization?: string) => Promise<Result>,
): Promise<Result> {
  const toHeader = (token: string) => `Basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}`;
  return withToken ? withToken((token) => send(toHeader(token))) : send();
}

/** Runs a command that talks to the remote, which `args` calls `origin`. */
export function runRemote(directory: string, remote: Remote, args: string[]): Promise<Reply> {
  let failed: Reply | undefined;
  return withAuthorization(remote, async (authorization) => {
    const reply = await runOnce(directory, remote, args, authorization);
    if (reply.ok) return reply;
    throw toRemoteError(`run git ${args[0]}`, (failed = reply));
  }).catch((error: unknown) => {
    if (failed && error instanceof RemoteError) return failed;
    throw error;
  });
}

async function runOnce(directory: string, remote: Remote, args: string[], authorization?: string) {
  const env = {
    ...getNetworkVariables(remote),
    ...mirrorEnvironment(directory, {
      "remote.origin.url": remote.url,
      ...(authorization && { "http.extraHeader": `Authorization: ${authorization}` }),
      ...remote.settings,
      "http.lowSpeedLimit": "1",
      "http.lowSpeedTime": String(SILENCE_SECONDS),
      // A pack appears whole, so no task sees a commit before its files.
      "fetch.unpackLimit": "1",
    }),
    GIT_ALLOW_PROTOCOL: "https:http:file",
  };
  // Loaded late, since the command line and an idle process never need it.
  const { simpleGit } = await import("simple-git");
  const abort = AbortSignal.timeout(TIMEOUT_MS);
  let reply: Reply = { ok: false, stdout: "", stderr: "" };
  await simpleGit({
    baseDir: directory,
    abort,
    allowEnvironment: Object.keys(env),
    allowConfig: ["core.*", "gc.auto", "maintenance.auto", "remote.origin.url", "http.*", "fetch.*"],
    // simple-git takes a silent failure for a success, so the exit code decides here.
    errors(error, { exitCode, stdOut, stdErr }) {
      if (abort.aborted) return new Error(`git ${args[0]} did not finish in ${TIMEOUT_MS / 60_000} minutes.`);
      reply = {
        ok: exitCode === 0,
        stdout: Buffer.concat(stdOut).toString(),
        stderr: Buffer.concat(stdErr).toString(),
      };
      return error instanceof Error && stdErr.length === 0 ? error : undefined;
    },
  })
    .env(env)
    .raw(args);
  return reply;
}

/** Git reports an HTTP status only in its message, which LC_ALL=C keeps in English. */
function parseStatus({ stderr }: Reply): number | undefined {
  if (/^fatal: (could not read (Username|Password)|Authentication failed)/m.test(stderr)) return 401;
  if (/^fatal: repository '.*' not found/m.test(stderr)) return 404;
  const status = /The requested URL returned error: (\d{3})/.exec(stderr)?.[1];
  return status === undefined ? undefined : Number(status);
}

/** It has no status when the connection broke. */
export class RemoteError extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Runs a command that must succeed, and returns its output. `action` completes "Could not". */
export async function requireRemote(directory: string, remote: Remote, args: string[], action: string) {
  const reply = await runRemote(directory, remote, args);
  if (!reply.ok) throw toRemoteError(action, reply);
  return reply.stdout;
}

export function toRemoteError(action: string, reply: Reply): Error {
  const status = parseStatus(reply);
  const why = status === 401 ? "the remote refused the token." : reply.stderr.trim();
  return new RemoteError(`Could not ${action}: ${why}`, status);
}

/** Parses the output of `git push --porcelain` for one ref. */
export function parsePush(branch: string, reply: Reply): PushResult {
  if (reply.ok) return { kind: "pushed" };
  const [, verdict, summary] = /^!\t\S+\t\[(rejected|remote rejected)\] \((.*)\)$/m.exec(reply.stdout) ?? [];
  const remoteLines = [...reply.stderr.matchAll(/^remote: (.*\S)/gm)].map((match) => match[1]);
  const reason = [...remoteLines, summary].join("\n").trim();
  const lostRace = /cannot lock ref .*(but expected|reference already exists)|incorrect old value/.test(
    reason,
  );
  if (verdict === "rejected" || lostRace) return { kind: "moved" };
  if (SERVER_FAULT.test(reason)) throw new RemoteError(`Could not push ${branch}: ${reason}`, 500);
  if (verdict !== undefined) return { kind: "refused", reason };
  if (parseStatus(reply) === 403) return { kind: "refused", reason: reason || reply.stderr.trim() };
  throw toRemoteError(`push ${branch}`, reply);
}
