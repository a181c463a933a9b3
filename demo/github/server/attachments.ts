// As on github.com, a private repository's attachment opens to no App's token, and rendered Markdown holds a signed
// address for it. As on an Enterprise Server without subdomains, the files are on the site's own host.

import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { canSee } from "../rules/access.ts";
import type { Caller, Repo, GitHubState, User } from "../state/state.ts";

export const attachmentPath = /^\/(?:user-attachments\/assets|storage\/user\/\d+\/files)\/([^/]+)$/;

const SIGNATURE_TTL_MS = 5 * 60_000;
const key = randomBytes(32);
const sign = (id: string, expires: string) =>
  createHmac("sha256", key).update(`${id} ${expires}`).digest("hex");

/** Gives the address that GitHub's editor puts in the text. */
export function attach(repo: Repo, user: User, bytes: Uint8Array<ArrayBuffer>) {
  const id = randomUUID();
  (repo.attachments ??= new Map()).set(id, { user, bytes });
  return `${repo.site.url}/user-attachments/assets/${id}`;
}

function find(site: GitHubState, address: string) {
  const id = attachmentPath.exec(address.replace(site.url, ""))?.[1] ?? "";
  const repo = site.repos.find(({ attachments }) => attachments?.has(id));
  const attachment = repo?.attachments?.get(id);
  return repo && attachment && { id, repo, ...attachment };
}

function buildSignedUrl(site: GitHubState, { id, user }: { id: string; user: User }) {
  const expires = String(Date.now() + SIGNATURE_TTL_MS);
  return `${site.url}/storage/user/${user.id}/files/${id}?expires=${expires}&token=${sign(id, expires)}`;
}

/** Of all that GitHub renders, only the images. */
export function render(site: GitHubState, caller: Caller | undefined, markdown: string) {
  const images = markdown.matchAll(/!\[[^\]]*\]\(([^\s)]+)|<img\s[^>]*?src="([^"]+)"/g);
  return Array.from(images, ([, inline, tagged]) => {
    const address = inline ?? tagged ?? "";
    const found = find(site, address);
    const source = (found && canSee(found.repo, caller) ? buildSignedUrl(site, found) : address)
      .replaceAll("&", "&amp;")
      .replaceAll('"', "&quot;");
    return `<p><a href="${source}"><img src="${source}" style="max-width: 100%;"></a></p>`;
  }).join("\n");
}

export function serveAttachment(
  site: GitHubState,
  caller: Caller | undefined,
  { pathname, searchParams }: URL,
) {
  const found = find(site, pathname);
  const missing = new Response("Not Found", { status: 404 });
  if (!found) return missing;
  if (pathname.startsWith("/storage/")) {
    const expires = searchParams.get("expires") ?? "";
    const valid = Number(expires) > Date.now() && searchParams.get("token") === sign(found.id, expires);
    return valid ? new Response(found.bytes) : missing;
  }
  const opens = canSee(found.repo, (caller?.grant ?? caller?.through) ? undefined : caller);
  return opens ? Response.redirect(buildSignedUrl(site, found), 302) : missing;
}
