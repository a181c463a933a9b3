import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PATH } from "../../support/coppice.js";
import { writeFiles } from "../../support/files.js";

export const SECRET = "the-operators-password";

export const digest = (kind, bytes, encoding = "hex") => createHash(kind).update(bytes).digest(encoding);

const ZIP = `
import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    for name in sys.argv[2:]: archive.write(name)`;

export function archive(kind, files) {
  const cwd = mkdtempSync(join(tmpdir(), "coppice-package-"));
  writeFiles(cwd, files);
  const [program, ...args] = kind === "zip" ? ["python3", "-c", ZIP] : ["tar", "-czf"];
  execFileSync(program, [...args, "archive", ...Object.keys(files)], { cwd, env: { PATH } });
  const bytes = readFileSync(join(cwd, "archive"));
  rmSync(cwd, { recursive: true });
  return bytes;
}

/**
 * An operator's made-up home, and a registry that holds the npm package `greeting`. It is on an address of loopback
 * for which clients do use their proxy. `served` takes more paths.
 */
export async function startOperator() {
  const served = new Map();
  const requests = [];
  const answer = ({ url, headers }, response) => {
    requests.push({ url, authorization: headers.authorization });
    const body = served.get(url);
    const type = url.endsWith("/") ? "text/html" : "application/json";
    response.writeHead(body === undefined ? 404 : 200, { "content-type": type }).end(body ?? "{}");
  };
  const [server, near] = [createServer(answer), createServer(answer)];
  await once(near.listen(0, "127.0.0.1"), "listening");
  await once(server.listen(0, "127.0.0.2"), "listening");
  const host = `127.0.0.2:${server.address().port}`;
  const url = `http://${host}`;

  const manifest = { name: "greeting", version: "1.0.0" };
  const tarball = archive("tar", {
    "package/package.json": JSON.stringify(manifest),
    "package/index.js": 'module.exports = "hello";\n',
  });
  const integrity = `sha512-${digest("sha512", tarball, "base64")}`;
  const dist = { tarball: `${url}/npm/greeting/-/greeting-1.0.0.tgz`, integrity };
  served.set(new URL(dist.tarball).pathname, tarball);
  served.set(
    "/npm/greeting",
    JSON.stringify({
      name: "greeting",
      "dist-tags": { latest: "1.0.0" },
      time: { "1.0.0": "2020-01-01T00:00:00.000Z" },
      versions: { "1.0.0": { ...manifest, dist } },
    }),
  );

  const home = mkdtempSync(join(tmpdir(), "coppice-operator-"));
  writeFiles(home, { ".npmrc": `registry=${url}/npm/\n//${host}/npm/:_authToken=${SECRET}\n` });
  return {
    home,
    url,
    login: `http://me:${SECRET}@${host}`,
    /** For Go, which uses no proxy for any address of loopback. The sandbox mirrors this one. */
    nearLogin: `http://me:${SECRET}@127.0.0.1:${near.address().port}`,
    served,
    requests,
    close: () => {
      for (const each of [server, near]) each.close().closeAllConnections();
      rmSync(home, { recursive: true, force: true });
    },
  };
}
