import type { Remote } from "../contract.ts";
import { getNetworkVariables, RemoteError, withAuthorization } from "./network.ts";

const TIMEOUT_MS = 10_000;
const FLUSH = "0000";

const packet = (text: string) => `${(Buffer.byteLength(text) + 4).toString(16).padStart(4, "0")}${text}`;

/** Undefined unless the reply is a complete list. */
function parseRefs(reply: Buffer): Map<string, string> | undefined {
  const refs = new Map<string, string>();
  for (let at = 0; ;) {
    const length = reply.toString("ascii", at, at + 4);
    if (length === FLUSH) return refs;
    const end = at + Number.parseInt(length, 16);
    const [, id, name] = /^([0-9a-f]{40}) ([^ \n]+)\n?$/.exec(reply.toString("utf8", at + 4, end)) ?? [];
    if (id === undefined || name === undefined) return undefined;
    refs.set(name, id);
    at = end;
  }
}

/**
 * Lists the remote's refs that start with `prefix`, by one HTTP request. This is on the path from a label to the
 * agent's start, where `git ls-remote` would cost three processes and two requests. Undefined means that the caller
 * must run git, which handles proxies and redirects and reports errors.
 */
export async function listRefs(remote: Remote, prefix: string): Promise<Map<string, string> | undefined> {
  if (!/^https?:/.test(remote.url) || Object.keys(getNetworkVariables(remote)).length > 0) return undefined;
  return withAuthorization(remote, async (authorization) => {
    const reply = await fetch(`${remote.url}/git-upload-pack`, {
      method: "POST",
      headers: {
        ...(authorization && { authorization }),
        "content-type": "application/x-git-upload-pack-request",
        "git-protocol": "version=2",
      },
      body: `${packet("command=ls-refs\n")}0001${packet(`ref-prefix ${prefix}\n`)}${FLUSH}`,
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const refs = parseRefs(Buffer.from(await reply.arrayBuffer()));
    if (!reply.ok) throw new RemoteError("Could not list the refs", reply.status);
    // To a server, the prefix is only a hint.
    return refs && new Map([...refs].filter(([name]) => name.startsWith(prefix)));
  }).catch(() => undefined);
}
