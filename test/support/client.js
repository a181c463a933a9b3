import { request } from "node:http";
import { Octokit } from "@octokit/rest";

const silent = { debug() {}, info() {}, warn() {}, error() {} };

/** The part of `fetch` that Octokit uses. Node's `fetch` costs several times as much as the local GitHub's answer. */
async function plainFetch(url, options) {
  const reply = await new Promise((resolve, reject) => {
    request(url, { method: options.method, headers: options.headers }, resolve)
      .on("error", reject)
      .end(options.body);
  });
  const bytes = Buffer.concat(await reply.toArray());
  if (reply.statusCode >= 300 && reply.headers.location) return plainFetch(reply.headers.location, options);
  return {
    url,
    status: reply.statusCode,
    headers: new Map(Object.entries(reply.headers)),
    text: async () => bytes.toString(),
  };
}

/** Returns a function that gives the Octokit of `maintainer`, `triager`, `stranger`, `bot` (another App) or `actions`, or of a `{ token }`. */
export function createClients(github) {
  const clients = new Map();
  return (who = "maintainer") => {
    const auth =
      who.token ??
      (who === "bot" ? github.otherBotToken : who === "actions" ? github.actionsToken : github.tokens[who]);
    const settings = { baseUrl: github.apiUrl, auth, log: silent, request: { fetch: plainFetch } };
    if (!clients.has(auth)) clients.set(auth, new Octokit(settings));
    return clients.get(auth);
  };
}
