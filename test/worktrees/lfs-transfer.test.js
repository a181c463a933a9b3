import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { RefusedError } from "../../src/worktrees/extras/addresses.ts";
import { download } from "../../src/worktrees/lfs/transfer.ts";

/** Downloads one object from an LFS server that sends the client to `path` for it. */
async function downloadFrom(path) {
  const server = createServer(({ url, headers }, response) => {
    const download = { href: `http://${headers.host}${path}`, header: { "x-key": "secret" } };
    if (url === "/objects/batch")
      response.end(JSON.stringify({ objects: [{ oid: "a", actions: { download } }] }));
    else if (url === "/moved") response.writeHead(302, { location: "/content" }).end("Moved");
    else if (url === "/content")
      response.end(`key: ${String(headers["x-key"])}, token: ${headers.authorization}`);
    else response.writeHead(Number(url.slice(1))).end('{"message": "No"}');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const lfs = { url: `http://127.0.0.1:${server.address().port}`, withToken: (send) => send("ghs_token") };
  let received;
  await download(lfs, [{ oid: "a", size: 1 }], async (_, content) => (received = await text(content)));
  return received;
}

test("a download gets the server's headers and never the token, and a redirect gets neither", async () => {
  expect(await downloadFrom("/content")).toBe("key: secret, token: undefined");
  expect(await downloadFrom("/moved")).toBe("key: undefined, token: undefined");
});

test.for([
  [403, true],
  [429, false],
  [503, false],
])("the status %i is a permanent refusal: %s", async ([status, permanent]) => {
  const error = await downloadFrom(`/${status}`).catch((thrown) => thrown);
  expect([error.message, error instanceof RefusedError]).toEqual([
    `the LFS server answered ${status} (No)`,
    permanent,
  ]);
});
