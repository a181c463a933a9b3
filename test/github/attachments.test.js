import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { Octokit } from "@octokit/rest";
import { expect, onTestFinished, test } from "vitest";
import { parseAttachmentId } from "../../src/github/issues/attachment-hosts.ts";
import { downloadImages } from "../../src/github/issues/attachments.ts";
import { fetchImages } from "../../src/jobs/prompt/images.ts";
import { findImages } from "../../src/text/markdown/images.ts";
import { visibleText } from "../../src/text/markdown/visible.ts";

const ID = "0a1b2c3d-0000-4000-8000-00000000beef";
const PNG = Buffer.from("89504e470d0a1a0a", "hex");

test.each([
  ['![a](one "title") and [![b](<two>)](link)', ["one", "two"]],
  ["<p><IMG alt='a'\nsrc='https://h.test/one'></p>", ["https://h.test/one"]],
  ["![a][Shot] ![other]\n\n[shot]: one\n[other]: two\n[unused]: three", ["one", "two"]],
  ["| a |\n|---|\n| ![](one) |\n\n> - ![](two)", ["one", "two"]],
  ["[link](one) \\![a](two) `![](three)` <!-- ![](four) -->", []],
  ["```\n![](one)\n```\n\n    ![](two)\n\n<div>\n![](three)\n</div>", []],
])("the images of %j are %j", (markdown, addresses) => {
  expect(findImages(visibleText(markdown))).toEqual(addresses);
});

test.each([
  ["github.com", `https://github.com/user-attachments/assets/${ID}`, true],
  ["github.com", `https://github.com/acme/shop/assets/5/${ID}`, true],
  ["github.com", `https://private-user-images.githubusercontent.com/5/6-${ID}.png?jwt=a`, true],
  ["github.com", `https://github-production-user-asset-6210df.s3.amazonaws.com/5/6-${ID}.png`, true],
  ["github.com", `http://github.com/user-attachments/assets/${ID}`, false],
  ["github.com", `https://github.com.example/user-attachments/assets/${ID}`, false],
  ["github.com", `https://a@github.com/user-attachments/assets/${ID}`, false],
  ["github.com", `https://github.com/user-attachments/assets/${ID}/../../../login`, false],
  ["github.com", `https://raw.githubusercontent.com/5/6-${ID}.png`, false],
  ["github.com", "shot.png", false],
  ["git.example", `https://git.example/storage/user/5/files/${ID}`, true],
  ["git.example", `https://media.git.example/user/5/files/${ID}`, true],
  ["git.example", `https://pages.git.example/user/5/files/${ID}`, false],
  ["git.example", `https://user-images.githubusercontent.com/5/6-${ID}.png`, false],
])("for %s, %s is an attachment: %s", (host, address, is) => {
  expect(parseAttachmentId(address, `https://${host}/acme/shop.git`)).toBe(is ? ID : undefined);
});

/** A host that serves attachments in the ways that a test gives, and renders nothing. */
async function startHost() {
  const answers = new Map();
  const requests = [];
  const server = createServer((request, reply) => {
    requests.push(request);
    (answers.get(request.url) ?? (() => reply.writeHead(404).end()))(reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    url,
    requests,
    serve(answer) {
      const path = `/user-attachments/assets/${randomUUID()}`;
      answers.set(path, typeof answer === "function" ? answer : (reply) => reply.end(answer));
      return url + path;
    },
  };
}

const repositoryOn = (site, api = site) => ({
  octokit: new Octokit({ baseUrl: api.url, log: { debug() {}, info() {}, warn() {}, error() {} } }),
  repoParams: { owner: "acme", repo: "shop" },
  cloneUrl: `${site.url}/acme/shop.git`,
  token: async () => "dummy",
});
const redirect = (to) => (reply) => reply.writeHead(302, { location: to() }).end();

async function downloadAll(repository, addresses, time) {
  const downloads = await downloadImages(repository, 1, addresses, time);
  return [...downloads.values()].map(({ extension, problem }) => extension ?? problem);
}

test("the type is read from the bytes, and a redirect is followed only to another attachment", async () => {
  const [site, other] = [await startHost(), await startHost()];
  const circle = site.serve(redirect(() => circle));
  const addresses = [
    site.serve(Buffer.from("ffd8ffe0", "hex")),
    site.serve("GIF89a"),
    site.serve("RIFF1234WEBP"),
    site.serve((reply) => reply.writeHead(200, { "content-type": "image/png" }).end("<svg/>")),
    site.serve(redirect(() => site.serve(PNG))),
    site.serve(redirect(() => other.serve(PNG))),
    site.serve(redirect(() => "/login")),
    circle,
    site.serve((reply) => reply.destroy()),
  ];
  expect(await downloadAll(repositoryOn(site), addresses)).toEqual([
    "jpg",
    "gif",
    "webp",
    "it is no PNG, JPEG, GIF or WebP",
    "png",
    "it leads away from GitHub's attachments",
    "it leads away from GitHub's attachments",
    "it is redirected too often",
    "GitHub could not be reached",
  ]);
  expect(other.requests).toEqual([]);
});

test("only the API's own host gets the token", async () => {
  const [site, api] = [await startHost(), await startHost()];
  for (const host of [site, api]) await downloadAll(repositoryOn(site, host), [site.serve(PNG)]);
  const downloads = site.requests.filter(({ url }) => url.startsWith("/user-attachments/"));
  expect(downloads.map(({ headers }) => headers.authorization)).toEqual(["token dummy", undefined]);
});

test("size and time are capped, for one image and for all", async () => {
  const site = await startHost();
  const large = Buffer.concat([PNG], 10 * 2 ** 20 + 1);
  const sizes = [large, ...Array(4).fill(large.subarray(0, -1)), PNG].map((bytes) => site.serve(bytes));
  expect(await downloadAll(repositoryOn(site), sizes)).toEqual([
    "it is over 10 MB",
    ...Array(4).fill("png"),
    "the images together are over 40 MB",
  ]);
  const slow = [site.serve((reply) => reply.write(PNG)), site.serve(PNG)];
  const late = "it took too long";
  expect(await downloadAll(repositoryOn(site), slow, { each: 500, all: 30_000 })).toEqual([late, "png"]);
  expect(await downloadAll(repositoryOn(site), slow, { each: 30_000, all: 0 })).toEqual([late, late]);
});

test("text with no attachment costs no request, and only the first 20 are fetched", async () => {
  const site = await startHost();
  const none = await fetchImages(repositoryOn(site), 1, ["Only words.", undefined]);
  await fetchImages(repositoryOn(site), 1, [`![](${site.url}/logo.png)`]);
  expect([none.formatSection("/context"), site.requests]).toEqual(["", []]);

  const texts = Array.from({ length: 22 }, () => `![](${site.serve(PNG)})`);
  const { files, formatSection } = await fetchImages(repositoryOn(site), 1, [...texts, ...texts]);
  expect(files.size).toBe(20);
  expect(formatSection("/context")).toContain("Only 20 images are fetched, which leaves out 2.");
});
