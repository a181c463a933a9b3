import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { getUpstreamProxy } from "../../src/sandbox/network/connect.ts";
import { standaloneTest as test } from "../support/fixtures.js";

/** Also loopback, but an address for which the proxy is used. */
const HOST = "127.0.0.2";

/** A proxy that wants a password, and leads only to `origin`. It refuses tunnels. */
async function startProxy(origin) {
  const [passed, refused] = [[], []];
  const isSignedIn = ({ headers }) => headers["proxy-authorization"] === `Basic ${btoa("me:s3#cret")}`;
  const server = createServer((incoming, reply) => {
    const { method, url, headers } = incoming;
    if (!isSignedIn(incoming)) return void reply.writeHead(407, { "proxy-authenticate": "Basic" }).end();
    if (new URL(url).origin !== origin) return void (refused.push(url), reply.writeHead(403).end());
    passed.push(`${method} ${new URL(url).pathname}`);
    const outgoing = request(url, { method, headers }, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(outgoing.on("error", () => reply.destroy()));
  });
  server.on("connect", (incoming, socket) => {
    refused.push(`${incoming.url} ${isSignedIn(incoming)}`);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://me:s3%23cret@127.0.0.1:${server.address().port}`, passed, refused };
}

test("the API, git, LFS, the relay and doctor all use the proxy that .env names", async ({ newTestbed }) => {
  // With installs turned on, doctor would ask the package registries.
  const testbed = await newTestbed({ github: { host: HOST }, config: { tools: { install: false } } });
  const { github } = testbed;
  const proxy = await startProxy(github.url);
  await writeFile(join(testbed.folder, ".env"), `HTTP_PROXY=${proxy.url}\nhttps_proxy=${proxy.url}\n`);
  const { host } = new URL(github.url);
  const received = [];
  github.intercept(({ method, path, actor }, next) => {
    if (actor === "coppice[bot]" || path.startsWith("/lfs-storage/")) received.push(`${method} ${path}`);
    return next();
  });
  const coppice = await testbed.start(["start"], { WEBHOOK_PROXY_URL: `https://${host}/channel` });
  const repo = await testbed.repository({ files: { ".gitattributes": "*.bin filter=lfs -text\n" } });
  await repo.openAgentPull("Add a logo", "echo picture > logo.bin");
  await coppice.stop();

  for (const part of [
    "/access_tokens",
    "/pulls",
    "/git-upload-pack",
    "/git-receive-pack",
    "PUT /lfs-storage/",
  ])
    expect(received).toContainEqual(expect.stringContaining(part));
  const count = (calls, call) => calls.filter((one) => one === call).length;
  expect(received.filter((call) => count(received, call) > count(proxy.passed, call))).toEqual([]);
  expect(new Set(proxy.refused)).toEqual(new Set([`${host} true`]));
  expect(coppice.lines.join() + coppice.stderr).not.toContain("cret@");

  const refused = testbed.run(["doctor"], { GITHUB_API_URL: `https://${host}/api/v3` });
  const doctor = testbed.run(["doctor"], { https_proxy: "http://me:s3#cret@proxy:3128" });
  expect(await doctor.ended).toBe(1);
  expect(doctor.lines.join("\n")).toContain("https_proxy is not the address of an HTTP proxy");
  expect(doctor.lines.join() + doctor.stderr).not.toContain("cret@");
  await refused.ended;
  expect(refused.lines.join("\n")).toContain("this machine's proxy answered 403");
});

const PROXY = "http://proxy.test:3128/";

test.for([
  ["api.github.com", { HTTPS_PROXY: "proxy.test:3128" }, PROXY],
  ["api.github.com", { https_proxy: PROXY, HTTPS_PROXY: "other.test" }, PROXY],
  ["api.github.com", { HTTP_PROXY: PROXY }, undefined],
  ["api.github.com", { HTTPS_PROXY: PROXY, no_proxy: "a.test, .github.com" }, undefined],
  ["api.github.com", { HTTPS_PROXY: PROXY, NO_PROXY: "hub.com" }, PROXY],
  ["localhost", { HTTPS_PROXY: PROXY }, undefined],
  ["[::1]", { HTTPS_PROXY: PROXY }, undefined],
])("%s with %j is reached through %s", ([host, env, proxy]) => {
  expect(getUpstreamProxy(host, true, env)?.href).toBe(proxy);
});

test.for(["socks5://proxy.test", "http://me:12#3@proxy.test", "http://me:100%@proxy.test", "http://"])(
  "%s is refused as a proxy",
  (HTTPS_PROXY) => {
    expect(() => getUpstreamProxy("github.com", true, { HTTPS_PROXY })).toThrow(
      "HTTPS_PROXY is not the address",
    );
  },
);
