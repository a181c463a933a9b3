import { expect, test } from "vitest";
import { findRegistries } from "../../src/sandbox/registries/list.ts";
import { folder } from "./fixtures.js";

const SECRET = "s3cret";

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
