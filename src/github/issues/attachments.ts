import { parseAttachmentId } from "./attachment-hosts.ts";
import { getFullName, type Repository } from "../repository.ts";

/** `each` is github.com's own limit for an image. */
const LIMITS = { each: 10 * 2 ** 20, all: 40 * 2 ** 20, redirects: 3 };
const TIMEOUTS_MS = { each: 10_000, all: 30_000 };
/** The formats that models read. Not SVG: it can hide text from people. */
const IMAGE_TYPES: [extension: string, start: RegExp][] = [
  ["png", /^89504e470d0a1a0a/],
  ["jpg", /^ffd8ff/],
  ["gif", /^474946383[79]61/],
  ["webp", /^52494646.{8}57454250/],
];

type Download = { bytes: Buffer; extension: string } | { problem: string };

/** Returns the images by URL. `issue` is where most of them probably are. */
export async function downloadImages(
  repository: Repository,
  issue: number,
  addresses: string[],
  timeouts = TIMEOUTS_MS,
): Promise<Map<string, Download>> {
  const deadline = Date.now() + timeouts.all;
  const signed = await fetchSignedUrls(repository, issue, addresses, deadline);
  const downloads = new Map<string, Download>();
  let bytesLeft = LIMITS.all;
  for (const address of addresses) {
    const left = Math.min(timeouts.each, deadline - Date.now());
    const signal = left > 0 ? AbortSignal.timeout(left) : AbortSignal.abort();
    const from = signed.get(parseAttachmentId(address, repository.cloneUrl)) ?? address;
    // The error's message is not shown, since it may contain the signed URL.
    const result = await download(repository, from, bytesLeft, signal).catch(() => ({
      problem: signal.aborted ? "it took too long" : "GitHub could not be reached",
    }));
    if ("bytes" in result) bytesLeft -= result.bytes.length;
    downloads.set(address, result);
  }
  return downloads;
}

/**
 * An App gets a 404 for a private repository's attachment. Rendered HTML has signed URLs, which last minutes and need
 * no token. They are matched by id, so a later edit cannot add an image.
 */
async function fetchSignedUrls(repository: Repository, issue: number, addresses: string[], deadline: number) {
  const { octokit, repoParams, cloneUrl } = repository;
  const signed = new Map<string | undefined, string>();
  const renderIssue = async () =>
    (await octokit.rest.issues.get({ ...repoParams, issue_number: issue, mediaType: { format: "full" } }))
      .data.body_html;
  const renderText = async (missing: string[]) => {
    const text = missing.map((address) => `![](${new URL(address).href})`).join("\n\n");
    return (await octokit.rest.markdown.render({ text, mode: "gfm", context: getFullName(repository) })).data;
  };
  for (const render of [renderIssue, renderText]) {
    const missing = addresses.filter((address) => !signed.has(parseAttachmentId(address, cloneUrl)));
    if (missing.length === 0 || Date.now() >= deadline) break;
    const html = (await render(missing).catch(() => undefined)) ?? "";
    for (const [, source = ""] of html.matchAll(/<img\s(?:[^<>]*?\s)?src="([^"]+\?[^"]+)"/g)) {
      const id = parseAttachmentId(source, cloneUrl);
      if (id && !signed.has(id)) signed.set(id, source.replaceAll("&amp;", "&"));
    }
  }
  return signed;
}

async function download(
  { octokit, cloneUrl, token }: Repository,
  address: string,
  bytesLeft: number,
  signal: AbortSignal,
): Promise<Download> {
  const api = new URL(octokit.request.endpoint.DEFAULTS.baseUrl).origin;
  for (let redirects = 0; redirects <= LIMITS.redirects; redirects++) {
    if (!parseAttachmentId(address, cloneUrl)) return { problem: "it leads away from GitHub's attachments" };
    // Only Enterprise Server has attachments on its API's host, which is the one host that gets the token.
    const { origin, search } = new URL(address);
    const headers = origin === api && !search ? { authorization: `token ${await token("api")}` } : undefined;
    const reply = await fetch(address, { headers, signal, redirect: "manual" });
    if (reply.ok) return readImage(reply, bytesLeft);
    await reply.body?.cancel();
    const location = reply.headers.get("location");
    if (!location) return { problem: `GitHub answered ${reply.status}` };
    address = new URL(location, address).href;
  }
  return { problem: "it is redirected too often" };
}

async function readImage({ body }: Response, bytesLeft: number): Promise<Download> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > LIMITS.each) return { problem: `it is over ${LIMITS.each / 2 ** 20} MB` };
    if (size > bytesLeft) return { problem: `the images together are over ${LIMITS.all / 2 ** 20} MB` };
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const [extension] = IMAGE_TYPES.find(([, start]) => start.test(bytes.toString("hex", 0, 12))) ?? [];
  return extension ? { bytes, extension } : { problem: "it is no PNG, JPEG, GIF or WebP" };
}
