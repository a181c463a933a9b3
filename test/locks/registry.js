import { onTestFinished } from "vitest";
import { writeFiles } from "../support/files.js";
import { archive, digest, startOperator } from "../toolchains/all/registry.js";

const json = JSON.stringify;

/** What each package depends on, in any version 1. */
const NEEDS = {
  basket: ["money"],
  still: [],
  money: [],
  photos: ["shared"],
  prices: ["money", "shared"],
  shared: [],
};
export const PACKAGES = Object.keys(NEEDS);

/** Each serves the versions of one package, as its kind of registry does. */
const PUBLISHERS = {
  npm({ served, url }, name, versions) {
    const dependencies = Object.fromEntries(NEEDS[name].map((one) => [one, "^1.0.0"]));
    const all = versions.map((version) => {
      const manifest = { name, version, dependencies };
      const path = `/npm/${name}/-/${name}-${version}.tgz`;
      if (!served.has(path)) served.set(path, archive("tar", { "package/package.json": json(manifest) }));
      const integrity = `sha512-${digest("sha512", served.get(path), "base64")}`;
      return [
        version,
        { ...manifest, dist: { tarball: url + path, integrity, shasum: digest("sha1", served.get(path)) } },
      ];
    });
    const time = Object.fromEntries(versions.map((version) => [version, "2020-01-01T00:00:00.000Z"]));
    const tags = { latest: versions.at(-1) };
    served.set(`/npm/${name}`, json({ name, "dist-tags": tags, time, versions: Object.fromEntries(all) }));
  },
  python({ served }, name, versions) {
    const links = versions.map((version) => {
      const [path, info] = [`/${name}-${version}-py3-none-any.whl`, `${name}-${version}.dist-info`];
      const needs = NEEDS[name].map((one) => `Requires-Dist: ${one}>=1,<2\n`).join("");
      const files = {
        [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n${needs}`,
        [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      };
      if (!served.has(path)) served.set(path, archive("zip", files));
      return `<a href="${path}#sha256=${digest("sha256", served.get(path))}">${path.slice(1)}</a>`;
    });
    served.set(`/simple/${name}/`, `<!DOCTYPE html>${links.join("")}`);
  },
  cargo({ served, url }, name, versions) {
    const deps = NEEDS[name].map((one) => ({
      name: one,
      req: "^1",
      features: [],
      optional: false,
      default_features: true,
      kind: "normal",
    }));
    const lines = versions.map((vers) =>
      json({ name, vers, deps, features: {}, cksum: digest("sha256", name + vers) }),
    );
    served.set("/crates/config.json", json({ dl: `${url}/crate` }));
    served.set(`/crates/${name.slice(0, 2)}/${name.slice(2, 4)}/${name}`, lines.join("\n"));
  },
  go({ served }, name, versions) {
    const module = `example.com/${name}`;
    const goMod = `module ${module}\n${NEEDS[name].map((one) => `require example.com/${one} v1.0.0\n`).join("")}`;
    const source = `package ${name}\n${NEEDS[name].map((one) => `import _ "example.com/${one}"\n`).join("")}`;
    for (const version of versions.map((one) => `v${one}`)) {
      const files = { [`${module}@${version}/go.mod`]: goMod, [`${module}@${version}/a.go`]: source };
      served.set(`/go/${module}/@v/${version}.info`, json({ Version: version }));
      served.set(`/go/${module}/@v/${version}.mod`, goMod);
      served.set(`/go/${module}/@v/${version}.zip`, archive("zip", files));
    }
    served.set(`/go/${module}/@v/list`, versions.map((one) => `v${one}\n`).join(""));
  },
};

/** A registry on loopback with version 1.0.0 of each package, and the home of an operator who uses it. */
export async function startRegistry(kind) {
  const operator = await startOperator();
  onTestFinished(operator.close);
  const { home, url, login, nearLogin } = operator;
  writeFiles(home, {
    ".yarnrc": `registry "${url}/npm/"\n`,
    ".config/uv/uv.toml": `[[index]]\nurl = "${login}/simple"\ndefault = true\n`,
    ".config/go/env": `GOPROXY=${nearLogin}/go\nGOSUMDB=off\n`,
    ".cargo/config.toml": `[source.crates-io]\nreplace-with = "ours"\n[registries.ours]\nindex = "sparse+${url}/crates/"\n`,
  });
  const versions = new Map();
  function publish(names, version) {
    for (const name of names) {
      versions.set(name, [...(versions.get(name) ?? []), version]);
      PUBLISHERS[kind](operator, name, versions.get(name));
    }
  }
  publish(PACKAGES, "1.0.0");
  return { ...operator, publish };
}
