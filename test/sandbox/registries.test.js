import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createRegistryFinder } from "../../src/sandbox/registries/list.ts";
import { folder } from "./fixtures.js";

const SECRET = "s3cret";
const findRegistries = (host, toolFolders) => createRegistryFinder(host)(toolFolders);

test("the registries in Yarn's, uv's and Cargo's settings are found, without their credentials", async () => {
  const at = (name) => `https://me:${SECRET}@${name}.test/path`;
  const HOME = folder({
    ".yarnrc": `registry "${at("classic")}"\n`,
    ".yarnrc.yml": `npmRegistryServer: "${at("berry")}"\nnpmAuthToken: ${SECRET}\n`,
    ".config/uv/uv.toml": `[[index]]\nurl = "${at("extra")}"\n[[index]]\nurl = '${at("main")}' # ours\ndefault = true\n`,
    ".cargo/config.toml": `[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+${at("crates")}/"\n[registry]\ntoken = "${SECRET}"\n`,
  });
  const { allow, env, files } = await findRegistries({ HOME, PATH: HOME, UV_INDEX: `named=${at("named")}` });

  expect(allow.toSorted()).toEqual(
    ["berry", "classic", "crates", "extra", "main", "named"].map((name) => `${name}.test:443`),
  );
  expect(env).toEqual({
    YARN_REGISTRY: "https://classic.test/path",
    YARN_NPM_REGISTRY_SERVER: "https://berry.test/path",
    UV_DEFAULT_INDEX: "https://main.test/path",
    UV_INDEX: "https://named.test/path https://extra.test/path",
  });
  expect(files.map(({ text }) => text)).toEqual([
    'source.crates-io.replace-with = "ours"\nsource.ours.registry = "sparse+https://crates.test/path/"\n',
  ]);
});

/** A machine whose `go env` prints these settings, in either of its two formats. */
function findWithGo(settings) {
  const go = `#!${process.execPath}
    const names = process.argv.slice(3).filter((name) => name !== "-json");
    const values = names.map((name) => [name, ${JSON.stringify(settings)}[name] ?? ""]);
    if (process.argv.includes("-json")) console.log(JSON.stringify(Object.fromEntries(values)));
    else for (const [, value] of values) console.log(value);`;
  const HOME = folder({ go });
  return findRegistries({ HOME, PATH: HOME });
}

test.each([
  ["off", "off", []],
  ["direct", "direct", []],
  [
    `https://me:${SECRET}@a.test/go|http://b.test/go?key=${SECRET}, direct`,
    "https://a.test/go|http://b.test/go,direct",
    ["a.test:443", "b.test:80"],
  ],
  [`me:${SECRET}@a.test/go,,off`, "https://a.test/go,,off", ["a.test:443"]],
  ["file:///srv/modules", "file:///srv/modules", []],
  [`ftp://me:${SECRET}@a.test`, "off", []],
])("GOPROXY=%s keeps its meaning, without its credentials", async (GOPROXY, expected, hosts) => {
  const { allow, env } = await findWithGo({ GOPROXY });
  expect({ allow, env }).toEqual({ allow: hosts, env: { GOPROXY: expected } });
});

test("Go's private modules stay away from the proxy and the checksum database", async () => {
  const settings = { GOSUMDB: "off", GOPRIVATE: "a.test", GONOPROXY: "b.test", GONOSUMDB: "c.test" };
  expect((await findWithGo(settings)).env).toEqual(settings);
});

test("what Go only derives from GOPRIVATE is not set, so that a repository's own GOPRIVATE works", async () => {
  const { env } = await findWithGo({ GOPRIVATE: "a.test", GONOPROXY: "a.test", GONOSUMDB: "a.test" });
  expect(env).toEqual({ GOPRIVATE: "a.test" });
});

test("Go's checksum database keeps its key and its address, without credentials", async () => {
  const { allow, env } = await findWithGo({ GOSUMDB: `sum.test+1+key https://me:${SECRET}@a.test/sums` });
  expect({ allow, env }).toEqual({
    allow: ["a.test:443"],
    env: { GOSUMDB: "sum.test+1+key https://a.test/sums" },
  });
});

test("a repository's tool is asked once, with its own variables and none of the worker's secrets", async () => {
  const HOME = folder();
  const go = `#!/bin/sh\n/usr/bin/env >> ${HOME}/seen\necho "{\\"GOPROXY\\": \\"$GOPROXY\\"}"`;
  const tools = [folder({ go })];
  const secrets = { PRIVATE_KEY: SECRET, REDIS_URL: SECRET, CARGO_REGISTRY_TOKEN: SECRET };
  const find = createRegistryFinder({ HOME, PATH: HOME, GOPROXY: "https://a.test/", ...secrets });
  expect((await find(tools)).allow).toEqual(["a.test:443"]);
  expect((await find([folder(), ...tools])).allow).toEqual(["a.test:443"]);
  expect((await find()).allow).toEqual([]);
  const seen = readFileSync(join(HOME, "seen"), "utf8");
  expect(seen.match(/^GOPROXY=/gm)).toHaveLength(1);
  expect(seen).not.toContain(SECRET);
});

test("of Maven's settings only the mirrors are taken, and not one that is blocked", async () => {
  const mirror = (id, url, more = "") =>
    `<mirror><id>${id}</id><mirrorOf>central</mirrorOf><url>${url}</url>${more}</mirror>`;
  const settings = (...mirrors) => `<settings><mirrors>${mirrors.join("")}</mirrors></settings>`;
  const HOME = folder({
    ".m2/settings.xml": settings(
      mirror("ours", `https://me:${SECRET}@\${env.MIRROR}/m2\${env.MIRROR_TOKEN}`),
    ),
    "maven/bin/mvn": "#!/bin/sh",
    "maven/conf/settings.xml": settings(
      `<!-- ${mirror("example", "https://example.test/")} -->`,
      mirror("blocker", "http://blocked.test/", "<blocked>true</blocked>"),
      mirror("global", "https://b.test/"),
    ),
  });
  const { allow, mirrors } = await findRegistries({
    HOME,
    PATH: join(HOME, "maven/bin"),
    MIRROR: "a.test",
    MIRROR_TOKEN: SECRET,
  });
  expect(allow).toEqual(["a.test:443", "b.test:443"]);
  expect(mirrors.map(({ url }) => url)).toEqual(["https://a.test/m2", "https://b.test/"]);
});
