// Reads the JUnit XML that a hook has asked its runner for. No library is at hand in the sandbox, and Bun and ctest write
// only plain elements. A project's own reports are read by ../junit.ts.
const { randomUUID } = require("node:crypto");
const paths = require("node:path");
const { readSource, variables } = require("./report.cjs");

/** @typedef {Partial<Record<string, string>>} Attributes */
/** @typedef {{attributes: Attributes, suites: Attributes[], inside: Map<string, Attributes & {text: string}>}} Case */

/** Groups: the slash of an end tag, the name, the attributes, the slash of an empty element, and the text after it. */
const TAG = /<(\/?)([\w-]+)((?:\s+[\w-]+="[^"]*")*)\s*(\/?)>([^<]*)/g;
/** @type {Attributes} */
const ENTITIES = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

/** @param {string} text */
const decode = (text) =>
  text.replaceAll(/&(?:#(\d{1,4})|(\w+));/g, (whole, code, name) =>
    code ? String.fromCodePoint(Number(code)) : (ENTITIES[name] ?? whole),
  );

/** Outside the checkout, where no linter sees it. */
const chooseReportPath = () => paths.join(variables.COPPICE_REPORT, `${randomUUID()}.xml`);

/** A report that is missing or cut off has no cases. @param {string} path @returns {Case[]} */
function readCases(path) {
  const xml = readSource(path).trimEnd();
  if (!/<\/testsuites?>$/.test(xml.slice(-20))) return [];
  /** @type {Case[]} */
  const cases = [];
  /** @type {Attributes[]} */
  const suites = [];
  /** @type {Case | undefined} */
  let open;
  for (const [, isEnd, tag = "", written = "", isEmpty, text = ""] of xml.matchAll(TAG)) {
    const pairs = [...written.matchAll(/([\w-]+)="([^"]*)"/g)];
    const attributes = Object.fromEntries(pairs.map(([, name, value = ""]) => [name, decode(value)]));
    if (tag === "testsuite" && isEnd) suites.pop();
    else if (tag === "testsuite" && !isEmpty) suites.push(attributes);
    else if (tag === "testcase" && !isEnd)
      cases.push((open = { attributes, suites: [...suites], inside: new Map() }));
    else if (!isEnd) open?.inside.set(tag, { ...attributes, text: decode(text) });
    if (tag === "testcase" && (isEnd || isEmpty)) open = undefined;
  }
  return cases;
}

module.exports = { chooseReportPath, readCases };
