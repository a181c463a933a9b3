// An npm project whose dependencies are folders of its own, so that the real npm needs no registry.

const json = (value) => `${JSON.stringify(value, undefined, 2)}\n`;
const byName = (names, toEntry) => Object.fromEntries(names.toSorted().map(toEntry));

/** package.json and package-lock.json, as npm writes them for these dependencies. `more` goes into package.json. */
export function dependOn(names, more = {}) {
  const dependencies = byName(names, (name) => [name, `file:vendor/${name}`]);
  const packages = {
    "": { name: "shop", dependencies },
    ...byName(names, (name) => [`node_modules/${name}`, { resolved: `vendor/${name}`, link: true }]),
    ...byName(names, (name) => [`vendor/${name}`, { version: "1.0.0" }]),
  };
  return {
    "package.json": json({ name: "shop", ...more, dependencies }),
    "package-lock.json": json({ name: "shop", lockfileVersion: 3, requires: true, packages }),
  };
}

/** The files of a project that depends on the package `basket`, and may add those in `offered`. Each exports its name. */
export function buildNpmProject(offered, more) {
  const vendored = ["basket", ...offered].flatMap((name) => [
    [`vendor/${name}/package.json`, json({ name, version: "1.0.0" })],
    [`vendor/${name}/index.js`, `module.exports = "${name}";\n`],
  ]);
  return {
    ".gitignore": "node_modules/\n",
    ".npmrc": "offline=true\naudit=false\nfund=false\n",
    ...Object.fromEntries(vendored),
    ...dependOn(["basket"], more),
  };
}

/** The shell command with which an agent adds one of the offered packages. */
export const addDependency = (name) => `npm install --package-lock-only ./vendor/${name}`;
