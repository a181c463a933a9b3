import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { TLSSocket } from "node:tls";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { folder } from "../../sandbox/fixtures.js";
import { PATH } from "../../support/coppice.js";
import { standaloneTest as test } from "../../support/fixtures.js";
import { archive, digest } from "./registry.js";

const RUST = fileURLToPath(new URL("../../tools/toolchains/conda/bin", import.meta.url));

/** A proxy that forwards nothing, and answers for every host with a certificate from `authority`. */
async function startFakeInternet(served) {
  const cwd = folder();
  const certify = (name, ...more) => {
    const files = ["-keyout", `${name}.key`, "-out", `${name}.pem`];
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
    execFileSync("openssl", ["req", "-x509", ...key, ...files, "-subj", `/CN=${name}`, ...more], {
      cwd,
      env: { PATH },
      stdio: "pipe",
    });
    return { key: readFileSync(join(cwd, `${name}.key`)), cert: readFileSync(join(cwd, `${name}.pem`)) };
  };
  certify("authority");
  const asked = [];
  const server = createServer(({ url, headers }, response) => {
    asked.push({ host: headers.host, path: url, client: headers["user-agent"].split(/[ /]/)[0] });
    response.writeHead(url in served ? 200 : 404).end(served[url]);
  });
  server.on("connect", ({ url }, client) => {
    const [host] = url.split(":");
    const signed = ["-CA", "authority.pem", "-CAkey", "authority.key"];
    const identity = certify(host, ...signed, "-addext", `subjectAltName=DNS:${host}`);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", new TLSSocket(client, { isServer: true, ...identity }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, authority: join(cwd, "authority.pem"), asked };
}

test(
  "a Cargo with no settings reaches its default index and the host of its crates, and no other",
  { timeout: 300_000 },
  async ({ newTestbed }) => {
    const crate = archive("tar", {
      "greeting-1.0.0/Cargo.toml": '[package]\nname = "greeting"\nversion = "1.0.0"\n',
      "greeting-1.0.0/src/lib.rs": 'pub const WORD: &str = "hello";\n',
    });
    const entry = { name: "greeting", vers: "1.0.0", deps: [], features: {}, cksum: digest("sha256", crate) };
    const { url, authority, asked } = await startFakeInternet({
      "/config.json": JSON.stringify({ dl: "https://downloads.test/crates" }),
      "/gr/ee/greeting": JSON.stringify(entry),
      "/crates/greeting/1.0.0/download": crate,
    });
    const tools = folder(
      Object.fromEntries(["cargo", "rustc", "rustdoc"].map((name) => [name, { link: join(RUST, name) }])),
    );
    const testbed = await newTestbed({
      env: {
        PATH: `${tools}:${PATH}`,
        HTTPS_PROXY: url,
        NODE_EXTRA_CA_CERTS: authority,
        CARGO_HTTP_CAINFO: authority,
      },
    });
    await testbed.start();
    const repo = await testbed.repository({
      config: null,
      files: {
        "Cargo.toml": `[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ngreeting = "1"\n`,
        "src/lib.rs": '#[test]\nfn word() { assert_eq!(greeting::WORD, "hello"); }\n',
      },
    });
    const issue = await repo.labelIssue("Add a note");
    const turn = await issue.turn();
    const elsewhere = await turn.attempt(
      "CARGO_NET_RETRY=0 cargo search --index sparse+https://elsewhere.test/ greeting",
    );
    expect(elsewhere.stderr).toContain("403");
    await turn.does("echo hello > note.txt");

    expect(await (await issue.pull()).check()).toMatchObject({ conclusion: "success" });
    const [{ host: index }] = asked;
    expect(new Set(asked.map(({ host }) => host))).toEqual(new Set([index, "downloads.test"]));
    expect(asked.filter(({ client }) => client !== "cargo")).toEqual([
      { host: index, path: "/config.json", client: "coppice" },
    ]);
  },
);
