import { request } from "node:http";
import { Octokit } from "@octokit/rest";

const silent = { debug() {}, info() {}, warn() {}, error() {} };

/** As much of `fetch` as Octokit uses. Node's own costs several times what the local GitHub does to answer. */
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

/** Gives the Octokit of `maintainer`, `triager`, `stranger`, `bot` (another App) or `actions`. */
export function createClients(github) {
  const clients = new Map();
  return (who = "maintainer") => {
    const auth =
      who === "bot" ? github.otherBotToken : who === "actions" ? github.actionsToken : github.tokens[who];
    const settings = { baseUrl: github.apiUrl, auth, log: silent, request: { fetch: plainFetch } };
    if (!clients.has(auth)) clients.set(auth, new Octokit(settings));
    return clients.get(auth);
  };
}
