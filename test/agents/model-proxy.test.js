import { existsSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { startModelProxy } from "../../src/agents/model-proxy.ts";
import { serve } from "../sandbox/fixtures.js";
import { KEY } from "./fixtures.js";

async function proxied(answer) {
  const api = await serve(answer);
  const provider = {
    url: new URL(`${api.url}/gateway/`),
    routes: ["/v1/messages"],
    credential: { "x-api-key": KEY },
  };
  const proxy = await startModelProxy(provider, {});
  onTestFinished(() => proxy.close());
  const ask = (method, path, token = proxy.token) =>
    new Promise((resolve, reject) => {
      const headers = { authorization: `Bearer ${token}` };
      request({ socketPath: proxy.socket, method, path, headers }, resolve).on("error", reject).end();
    });
  return { api, proxy, ask };
}

test("the token is swapped for the key", async () => {
  const { api, ask } = await proxied();
  expect(await text(await ask("POST", "/v1/messages?beta=true"))).toBe("hello");
  expect(api.requests).toMatchObject([
    { url: "/gateway/v1/messages?beta=true", headers: { "x-api-key": KEY } },
  ]);
  expect(api.requests[0].headers.authorization).toBeUndefined();
});

test("another route, another method and another token reach nothing", async () => {
  const { api, ask } = await proxied();
  const answers = await Promise.all([
    ask("POST", "/v1/messages/batches"),
    ask("POST", "/v1/messages/../files"),
    ask("GET", "/v1/messages"),
    ask("POST", "/v1/messages", "the token of another run"),
  ]);
  expect(answers.map(({ statusCode }) => statusCode)).toEqual([404, 404, 404, 401]);
  expect(api.requests).toEqual([]);
});

test("an API that hangs up is a 502 that says so", async () => {
  const { ask } = await proxied((incoming) => incoming.socket.destroy());
  const answer = await ask("POST", "/v1/messages");
  expect(answer.statusCode).toBe(502);
  expect(await text(answer)).toContain("could not reach the model's API");
});

test("a reply streams, and closing the proxy hangs up on the API", async () => {
  let open = true;
  const { proxy, ask } = await proxied((_request, response) => {
    response.on("close", () => (open = false)).write("first words");
  });
  const answer = (await ask("POST", "/v1/messages")).on("error", () => {});
  await expect.poll(() => String(answer.read())).toBe("first words");
  await proxy.close();
  await expect.poll(() => open).toBe(false);
  expect(existsSync(proxy.socket)).toBe(false);
});
