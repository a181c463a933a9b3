// The project that the night works on, and its issues.
import { addDependency, buildNpmProject } from "../../test/support/npm-project.js";
import { addToChangelog, CHANGELOG } from "../../test/support/base-history.js";

const TEST = `const { readdirSync } = require("node:fs");
const { test } = require("node:test");
for (const name of readdirSync("features")) test(name, () => void require("./features/" + name));
`;

const feature = (claim) => `const shop = require("../shop.js"); require("node:assert").ok(${claim});`;
const addFeature = (index, claim) => `echo '${feature(claim)}' > features/${index}.js`;

/** Both change the line in `colour`. */
const paint = (colour) => (index) =>
  `echo ${colour} > colour && ${addFeature(index, `shop.colour.includes("${colour}")`)}`;

/** Each passes alone: one renames `price`, and the other starts to use it. */
const CLASH = [
  (index) => `sed -i 's/exports.price/exports.cost/' shop.js && ${addFeature(index, "shop.cost === 3")}`,
  (index) => addFeature(index, "shop.price === 3"),
];

const REPAIRS = {
  conflict: "echo red and blue > colour",
  clash: "sed -i 's/shop.price/shop.cost/' features/*.js",
};

/**
 * Each issue adds a feature with its test, and a line to the changelog. A tenth, and at least two, also add a dependency.
 * Those of one `pair` must start from a base that has neither, or there would be nothing to repair.
 */
export function planNight(count) {
  const packages = Array.from({ length: Math.max(2, Math.round(count / 10)) }, (_, index) => `dep${index}`);
  const asPair = (pair, works) => works.map((work) => ({ work, pair, repair: REPAIRS[pair] }));
  const plain = (length) => Array.from({ length }, () => ({ work: (index) => addFeature(index, "shop") }));
  const spare = count - packages.length - 4;
  const gap = Math.floor(spare / 4);
  const issues = [
    ...plain(gap),
    ...asPair("conflict", [paint("red"), paint("blue")]),
    ...plain(gap),
    ...packages.map((name) => ({
      work: (index) => `${addDependency(name)} && ${addFeature(index, `require("${name}") === "${name}"`)}`,
    })),
    ...plain(gap),
    ...asPair("clash", CLASH),
    ...plain(spare - 3 * gap),
  ].map(({ work, ...rest }, index) => {
    const title = `Add feature ${index}`;
    return { ...rest, title, file: `${index}.js`, work: `${work(index)} && ${addToChangelog(title)}` };
  });
  const files = {
    ...buildNpmProject(packages, { scripts: { test: "node test.js" } }),
    "CHANGELOG.md": CHANGELOG,
    "test.js": TEST,
    "shop.js": `exports.price = 3;\nexports.colour = require("node:fs").readFileSync("colour", "utf8");\n`,
    "features/basket.js": `${feature(`require("basket") === "basket"`)}\n`,
    colour: "grey\n",
  };
  return { issues, files, config: { setup: "npm ci", verify: "node --test test.js" } };
}
