import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { download, sendRequest } from "../../src/sandbox/network/download.ts";
import { serve } from "./fixtures.js";

const options = (env = {}) => ({ env, signal: new AbortController().signal, maxBytes: 100 });

test("a URL's password is sent to its own host, and not to the host that it redirects to", async () => {
  const mirror = await serve();
  const origin = await serve((_request, response) => response.writeHead(302, { location: mirror.url }).end());
  const url = new URL(origin.url.replace("//", "//me:s3cret@"));
  expect(await text(download(url, options()))).toBe("hello");
  expect(origin.requests[0].headers.authorization).toBe(`Basic ${btoa("me:s3cret")}`);
  expect(mirror.requests[0].headers.authorization).toBeUndefined();
});

test("an HTTPS download asks this machine's proxy for a tunnel, and reports a refusal", async () => {
  // Also loopback, but an address for which the proxy is used.
  const server = await serve(undefined, { host: "127.0.0.2", port: 0 });
  const proxy = await serve();
  const tunnels = [];
  proxy.server.on("connect", ({ url, headers }, client) => {
    tunnels.push([url, headers["proxy-authorization"]]);
    client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  const url = new URL(server.url.replace("http", "https"));
  const env = { HTTPS_PROXY: proxy.url.replace("//", "//me:s3cret@") };
  await expect(text(download(url, options(env)))).rejects.toThrow("403");
  expect(tunnels).toEqual([[url.host, `Basic ${btoa("me:s3cret")}`]]);
});

test("a request with pinned addresses goes to those, whatever its host name resolves to", async () => {
  const server = await serve(undefined, { host: "127.0.0.2", port: 0 });
  const addresses = [{ address: "127.0.0.2", family: 4 }];
  const { body } = await sendRequest(new URL(`http://localhost:${server.port}`), { env: {}, addresses });
  expect(await body.text()).toBe("hello");
  expect(server.requests).toHaveLength(1);
});
