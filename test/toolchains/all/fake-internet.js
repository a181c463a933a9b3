import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { TLSSocket } from "node:tls";
import { onTestFinished } from "vitest";
import { folder } from "../../sandbox/fixtures.js";
import { PATH } from "../../support/coppice.js";

/** A proxy that forwards nothing, and answers for every host with a certificate from `authority`. */
export async function startFakeInternet(served) {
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
