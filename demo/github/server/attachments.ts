// As on github.com, an App's token cannot download a private repository's attachment, but rendered Markdown has a
// signed URL for it. As on an Enterprise Server without subdomains, the files are on the website's own host.

import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { canSee } from "../rules/access.ts";
import type { Caller, Repo, GitHubState } from "../state/state.ts";
import type { User } from "../state/accounts.ts";

export const attachmentPath = /^\/(?:user-attachments\/assets|storage\/user\/\d+\/files)\/([^/]+)$/;

const SIGNATURE_TTL_MS = 5 * 60_000;
const key = randomBytes(32);
const sign = (id: string, expires: string) =>
  createHmac("sha256", key).update(`${id} ${expires}`).digest("hex");

/** Returns the address that GitHub's editor puts in the text. */
export function attach(repo: Repo, user: User, bytes: Uint8Array<ArrayBuffer>) {
  const id = randomUUID();
  (repo.attachments ??= new Map()).set(id, { user, bytes });
  return `${repo.github.url}/user-attachments/assets/${id}`;
}

function find(github: GitHubState, address: string) {
  const id = attachmentPath.exec(address.replace(github.url, ""))?.[1] ?? "";
  const repo = github.repos.find(({ attachments }) => attachments?.has(id));
  const attachment = repo?.attachments?.get(id);
  return repo && attachment && { id, repo, ...attachment };
}

function buildSignedUrl(github: GitHubState, { id, user }: { id: string; user: User }) {
  const expires = String(Date.now() + SIGNATURE_TTL_MS);
  return `${github.url}/storage/user/${user.id}/files/${id}?expires=${expires}&token=${sign(id, expires)}`;
}

/** Renders only the images of the Markdown. */
export function render(github: GitHubState, caller: Caller | undefined, markdown: string) {
  const images = markdown.matchAll(/!\[[^\]]*\]\(([^\s)]+)|<img\s[^>]*?src="([^"]+)"/g);
  return Array.from(images, ([, inline, tagged]) => {
    const address = inline ?? tagged ?? "";
    const found = find(github, address);
    const source = (found && canSee(found.repo, caller) ? buildSignedUrl(github, found) : address)
      .replaceAll("&", "&amp;")
      .replaceAll('"', "&quot;");
    return `<p><a href="${source}"><img src="${source}" style="max-width: 100%;"></a></p>`;
  }).join("\n");
}

export function serveAttachment(
  github: GitHubState,
  caller: Caller | undefined,
  { pathname, searchParams }: URL,
) {
  const found = find(github, pathname);
  const missing = new Response("Not Found", { status: 404 });
  if (!found) return missing;
  if (pathname.startsWith("/storage/")) {
    const expires = searchParams.get("expires") ?? "";
    const valid = Number(expires) > Date.now() && searchParams.get("token") === sign(found.id, expires);
    return valid ? new Response(found.bytes) : missing;
  }
  const opens = canSee(found.repo, (caller?.grant ?? caller?.viaApp) ? undefined : caller);
  return opens ? Response.redirect(buildSignedUrl(github, found), 302) : missing;
}
