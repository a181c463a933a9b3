import { once } from "node:events";
import { realpathSync } from "node:fs";
import { connect, createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AllowList, isPrivate } from "../../src/sandbox/network/allow-list.ts";
import { startTls } from "../../src/sandbox/network/connect.ts";
import { folder, node, sandboxWith, serve, shell } from "./fixtures.js";

/** Also loopback, but an address for which clients do use their proxy. */
const ELSEWHERE = { host: "127.0.0.2", port: 0 };
const getHost = ({ url }) => new URL(url).host;

/** Asks for a URL as a client does: once by plain HTTP and once through a tunnel. */
function askFor(url) {
  const script = `
    import { request } from "node:http";
    import { text } from "node:stream/consumers";
    const url = new URL("${url}");
    const answer = (outgoing, event) => new Promise((resolve) => outgoing.on(event, (...all) => resolve(all)).end());
    const [plain] = await answer(request(process.env.HTTP_PROXY, { path: url.href }), "response");
    console.log(plain.statusCode, (await text(plain)).trim());
    const [{ statusCode }, socket] = await answer(
      request(process.env.HTTPS_PROXY, { method: "CONNECT", path: url.host }), "connect");
    if (statusCode !== 200) console.log(statusCode);
    else console.log(await text((await answer(request(url, { createConnection: () => socket }), "response"))[0]));
    process.exit();`;
  return node(script, { network: true });
}

test("a host on the allow-list is reached by plain HTTP and by a tunnel", async () => {
  const server = await serve(undefined, ELSEWHERE);
  const { stdout, refusedHosts } = await (
    await sandboxWith({ allow: [getHost(server)] })
  ).run(askFor(`${server.url}/a?b`));
  expect(stdout).toBe("200 hello\nhello\n");
  expect(server.requests.map(({ url }) => url)).toEqual(["/a?b", "/a?b"]);
  expect(refusedHosts).toEqual([]);
});

test.each([
  ["it is not listed", () => []],
  ["it is listed for the web's ports only", () => ["127.0.0.2"]],
  ["only a wildcard matches it, and it is private", (server) => [`*.0.0.2:${server.port}`]],
])("a host is refused and reported when %s", async (_case, allow) => {
  const server = await serve(undefined, ELSEWHERE);
  const { stdout, refusedHosts } = await (
    await sandboxWith({ allow: allow(server) })
  ).run(askFor(server.url));
  expect(stdout).toMatch(/^403 .*network\.allow in server\.yml\.\n403\n$/);
  expect(refusedHosts).toEqual([getHost(server)]);
  expect(server.requests).toEqual([]);
});

test("a host that hangs up is an error of the proxy, and not a refused host", async () => {
  const server = await serve((request) => request.socket.destroy(), ELSEWHERE);
  const { stdout, refusedHosts } = await (
    await sandboxWith({ allow: [getHost(server)] })
  ).run(askFor(server.url));
  expect(stdout).toMatch(/^502 /);
  expect(refusedHosts).toEqual([]);
});

test("a large download arrives whole at a slow reader, though the host hangs up first", async () => {
  const server = await serve((_request, response) => response.end(Buffer.alloc(5e6)));
  const script = `
    import { get } from "node:http";
    import { setTimeout } from "node:timers/promises";
    let bytes = 0;
    for await (const chunk of await new Promise((resolve) => get("${server.url}", { agent: false }, resolve))) {
      bytes += await setTimeout(2, chunk.length);
    }
    console.log(bytes);`;
  const sandbox = await sandboxWith({ allow: [getHost(server)] });
  expect((await sandbox.run(node(script, { network: true }))).stdout).toBe("5000000\n");
});

test.each([
  ["Perl", [], "0\n"],
  ["no Perl", ["/usr/bin/perl"], "1\n"],
])(
  "with %s, the bridge starts only when needed, and does not change a command's variables or descriptors",
  async (_case, hidden, atFirst) => {
    const [far, near] = [await serve(undefined, ELSEWHERE), await serve()];
    const sandbox = await sandboxWith({ allow: [getHost(far), getHost(near)], hidden });
    const nodes = `for p in /proc/[0-9]*; do readlink $p/exe; done | grep -c -x -F '${realpathSync(process.execPath)}'`;
    const env = { PERL5OPT: "-Mmissing", NODE_OPTIONS: "--missing", LINES_OF: "a\nb=c" };
    const script = `${nodes}; echo "$PERL5OPT $NODE_OPTIONS $LINES_OF"; env | grep COPPICE_; ls /proc/self/fd; exit 3`;
    const { stdout: descriptors } = await sandbox.run(shell("ls /proc/self/fd"));
    expect(await sandbox.run(shell(script, { network: true, env }))).toMatchObject({
      stdout: `${atFirst}-Mmissing --missing a\nb=c\n${descriptors}`,
      ending: { kind: "exit", code: 3 },
    });
    expect((await sandbox.run(askFor(far.url))).stdout).toBe("200 hello\nhello\n");
    const direct = node(`console.log(await (await fetch("${near.url}")).text())`, { network: true });
    expect((await sandbox.run(direct)).stdout).toBe("hello\n");
  },
);

test("without `network`, even a listed host is out of reach", async () => {
  const server = await serve();
  const sandbox = await sandboxWith({ allow: [getHost(server)] });
  const script = `console.log(await fetch("${server.url}").then((r) => r.text(), (e) => e.cause.code))`;
  expect((await sandbox.run(node(script))).stdout).toBe("ECONNREFUSED\n");
  expect((await sandbox.run(node(script, { network: true }))).stdout).toBe("hello\n");
});

test("npm reaches the registry that this machine uses, without its credentials", async () => {
  const registry = await serve((_request, response) => response.end("{}"), ELSEWHERE);
  const host = getHost(registry);
  const HOME = folder({
    ".npmrc": `registry=http://me:s3cret@${host}/npm/\n//${host}/npm/:_authToken=s3cret\n`,
  });
  const sandbox = await sandboxWith({}, { HOME }, ["npm", "node"]);
  const { ending, log } = await sandbox.run(shell("env; npm ping", { network: true }));

  expect(ending).toEqual({ kind: "exit", code: 0 });
  expect(registry.requests[0].url).toMatch(/^\/npm\/-\/ping/);
  expect(registry.requests[0].headers.authorization).toBeUndefined();
  expect(log).not.toContain("s3cret");
});

test("traffic leaves through this machine's own proxy, whose password stays outside", async () => {
  const server = await serve(undefined, ELSEWHERE);
  const upstream = await serve((_request, response) => response.end("by proxy"));
  const tunnels = [];
  upstream.server.on("connect", (request, client) => {
    tunnels.push(request.headers["proxy-authorization"]);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    const far = connect(server.port, ELSEWHERE.host).on("error", () => {});
    client
      .on("error", () => {})
      .pipe(far)
      .pipe(client);
  });
  const proxy = `http://me:s3cret@${getHost(upstream)}`;
  const host = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy };
  const sandbox = await sandboxWith({ allow: [getHost(server)] }, host);

  expect((await sandbox.run(askFor(server.url))).stdout).toBe("200 by proxy\nhello\n");
  expect(tunnels).toEqual([`Basic ${btoa("me:s3cret")}`]);
  expect((await sandbox.run(shell("env", { network: true }))).stdout).not.toContain("s3cret");
  const direct = await sandboxWith({ allow: [getHost(server)] }, { ...host, NO_PROXY: ELSEWHERE.host });
  expect((await direct.run(askFor(server.url))).stdout).toBe("200 hello\nhello\n");
});

test("the certificates that this machine trusts are there inside", async () => {
  const SSL_CERT_FILE = join(folder({ "ca.pem": "our authority" }), "ca.pem");
  const sandbox = await sandboxWith({}, { SSL_CERT_FILE });
  expect((await sandbox.run(shell("cat $SSL_CERT_FILE", { network: true }))).stdout).toBe("our authority");
});

test("an entry matches whole names only", async () => {
  const list = new AllowList(["Example.test", "*.cdn.test"]);
  expect(await list.check({ host: "example.test", port: 443 })).toBeDefined();
  for (const host of ["a.example.test", "example.test.other.test", "cdn.test", "notcdn.test"]) {
    expect(await list.check({ host, port: 443 })).toBeUndefined();
  }
});

test("a wildcard allows a public address, and only at what it resolved to", async () => {
  // An address of the range for documentation resolves to itself, and nothing is connected to.
  expect(await new AllowList(["*.0.2.1"]).check({ host: "192.0.2.1", port: 443 })).toEqual({
    host: "192.0.2.1",
    port: 443,
    addresses: [{ address: "192.0.2.1", family: 4 }],
  });
});

test.for([
  ["name.test", true],
  ["10.20.30.40", false],
])("TLS to %s sends that name in its handshake: %s", async ([host, isSent], { onTestFinished }) => {
  const server = createTcpServer();
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = startTls(connect(server.address().port, "127.0.0.1"), host).on("error", () => {});
  const [socket] = await once(server, "connection");
  const [handshake] = await once(socket, "data");
  client.destroy();
  expect(handshake.includes(host)).toBe(isSent);
});

test("private addresses are known in each of their spellings", () => {
  const inside = [
    "0.0.0.0",
    "10.1.2.3",
    "169.254.1.1",
    "172.31.0.1",
    "::1",
    "::",
    "::ffff:10.0.0.1",
    "fd00::1",
  ];
  const outside = ["172.32.0.1", "203.0.113.7", "2001:db8::1"];
  expect([...inside, ...outside].filter(isPrivate)).toEqual(inside);
});
