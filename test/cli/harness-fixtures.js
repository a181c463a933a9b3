import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { PATH } from "../support/coppice.js";
import { writeFiles } from "../support/files.js";
import { test as base } from "./fixtures.js";

export const PLATFORM = `linux-${process.arch === "arm64" ? "aarch64" : "x86_64"}`;

/** A minimal ACP agent. It answers a prompt with the file `reply.txt` next to it. */
export const AGENT = `#!/usr/bin/env node
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const answers = {
  initialize: () => ({ protocolVersion: 1, agentInfo: { name: "parrot", version: "1.2.3" } }),
  "session/new": () => ({ sessionId: "one" }),
  "session/prompt"() {
    const reply = require("node:fs").readFileSync(__dirname + "/reply.txt", "utf8");
    const text = [reply, process.argv[2], process.env.MOOD, process.env.PARROT_KEY].join(" ");
    const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text } };
    send({ method: "session/update", params: { sessionId: "one", update } });
    return { stopReason: "end_turn" };
  },
};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) send({ id, result: answers[method]?.() ?? {} });
});
`;

export const test = base.extend({
  /** An operator whose PATH has only the harnesses that a test puts in `bin`. */
  async operator({ directory, coppice }, use) {
    const [bin, home] = [join(directory, "bin"), join(directory, "data")];
    mkdirSync(bin);
    for (const name of ["node", "bwrap", "sh", "npm", "rm"]) {
      const places = PATH.split(":").map((folder) => join(folder, name));
      symlinkSync(
        places.find((path) => existsSync(path)),
        join(bin, name),
      );
    }
    const file = join(home, "server.yml");
    const options = (env) => ({ cwd: directory, env: { PATH: bin, COPPICE_HOME: home, ...env } });
    await use({
      bin,
      home,
      file,
      configure: (text) => writeFiles(home, { "server.yml": text }),
      run: (args, env) => coppice(args, options(env)),
      start: (args, env) => coppice.start(args, options(env)),
    });
  },

  /** Needs no repository. */
  repo: ({ directory }, use) => use({ folder: directory }),

  /** An ACP registry, an npm registry and a host for archives, on loopback. */
  async registry({ directory }, use) {
    const agents = [];
    const files = new Map();
    const requests = [];
    const server = createServer((request, response) => {
      requests.push(request.url);
      const path = decodeURIComponent(new URL(request.url, "http://127.0.0.1").pathname);
      const body = path === "/registry.json" ? JSON.stringify({ version: "1.0.0", agents }) : files.get(path);
      if (typeof body === "function") body(response);
      else response.writeHead(body === undefined ? 404 : 200).end(body);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const origin = `http://127.0.0.1:${server.address().port}`;

    function serve(path, body) {
      files.set(path, body);
      return origin + path;
    }
    /** What a shell command prints in a folder with these files. */
    function pack(contents, command) {
      const folder = mkdtempSync(join(directory, "pack-"));
      writeFiles(folder, contents);
      return execFileSync("sh", ["-ec", command], { cwd: folder, env: { PATH }, stdio: "pipe" });
    }
    function list(id, distribution, rest) {
      agents.push({
        id,
        name: id,
        version: "1.2.3",
        description: "An agent for tests",
        distribution,
        ...rest,
      });
    }
    await use({
      origin,
      requests,
      env: { COPPICE_ACP_REGISTRY: `${origin}/registry.json`, npm_config_registry: `${origin}/` },
      serve,
      pack,
      list,
      listArchive(id, file, body, rest) {
        const sha256 = createHash("sha256").update(body).digest("hex");
        const archive = serve(`/${file}`, body);
        list(id, { binary: { [PLATFORM]: { archive, sha256, cmd: "./agent", ...rest } } });
      },
      publish(manifest, contents) {
        const all = Object.entries({ ...contents, "package.json": JSON.stringify(manifest) });
        const body = pack(
          Object.fromEntries(all.map(([path, text]) => [`package/${path}`, text])),
          "tar -cz package",
        );
        const { name, version } = manifest;
        const integrity = `sha512-${createHash("sha512").update(body).digest("base64")}`;
        const dist = { tarball: serve(`/${name}/-/${version}.tgz`, body), integrity };
        serve(`/${name}`, JSON.stringify({ name, versions: { [version]: { ...manifest, dist } } }));
      },
    });
    server.closeAllConnections();
    server.close();
  },
});

/** All that is in Coppice's home, by name, with the text of server.yml. */
export const readHomeState = ({ home, file }) =>
  existsSync(home) ? [...readdirSync(home, { recursive: true }), readFileSync(file, "utf8")] : [];
