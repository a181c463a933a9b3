import { posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { XMLParser } from "fast-xml-parser";
import { z } from "zod";
import type { Mirror } from "../worktrees/contract.ts";
import { parseJson } from "../worktrees/scratch.ts";
import type { TestResult } from "./contract.ts";
import { SourceFinder } from "./junit-sources.ts";

/** For all the reports of a run together. */
export const MAX_XML_BYTES = 32 * 2 ** 20;

const BUILD_TOOLS = [
  { marker: /(^|\/)pom\.xml$/, globs: ["**/surefire-reports/TEST-*.xml", "**/failsafe-reports/TEST-*.xml"] },
  { marker: /(^|\/)(build|settings)\.gradle(\.kts)?$/, globs: ["**/build/test-results/**/*.xml"] },
];

/** The configured globs, and those of Maven and Gradle if the commit has such a project. */
export async function findReportGlobs(
  mirror: Mirror,
  commit: string,
  configured: string[] = [],
): Promise<string[]> {
  const paths = (await mirror.plumbing.entries(commit)).map(({ path }) => path);
  const tools = BUILD_TOOLS.filter(({ marker }) => paths.some((path) => marker.test(path)));
  return [...new Set([...configured, ...tools.flatMap(({ globs }) => globs)])];
}

/** What runners/hand-over.cjs writes. */
const handedOverSchema = z.object({
  root: z.string(),
  tracked: z.array(z.string()),
  reports: z.array(z.object({ path: z.string(), text: z.string() })),
});

/** The results in the reports, without those of runners whose hooks have given them as `known`. */
export async function readReports(handedOver: string, known: TestResult[]): Promise<TestResult[]> {
  const { root, tracked, reports } = parseJson(handedOverSchema, handedOver) ?? {};
  if (root === undefined || !tracked || !reports) return [];
  const parser = new (await import("fast-xml-parser")).XMLParser(PARSER_OPTIONS);
  const finder = new SourceFinder(root, tracked);
  const isKnown = matchKnown(known);
  const results = [];
  for (const { path, text } of reports) {
    const cases = parseCases(parser, text).map((each) => ({ ...each, result: toResult(each, path, finder) }));
    // One runner wrote the whole report, though it may name some tests otherwise than its hook does.
    const ran = cases.filter(({ result }) => result.status !== "skipped");
    const telling = ran.length > 0 ? ran : cases;
    if (2 * telling.filter(isKnown).length < telling.length) results.push(cases.map(({ result }) => result));
    // Parsing holds up all else in this process.
    await setImmediate();
  }
  return results.flat();
}

function matchKnown(known: TestResult[]): (each: Case & { result: TestResult }) => boolean {
  const letters = (name: string) => name.replaceAll(/[^\p{L}\p{N}]/gu, "");
  const files = new Set(known.map(({ file }) => file));
  const names = new Set(
    known.flatMap(({ name }) => [name, name.split(/ > |::|\./).at(-1) ?? ""].map(letters)),
  );
  return ({ element, result }) =>
    result.file ? files.has(result.file) : names.has(letters(element.attributes.name ?? "") || "?");
}

interface Element {
  tag: string;
  attributes: Partial<Record<string, string>>;
  children: Element[];
  text: string;
}

interface Case {
  element: Element;
  /** Outermost first. */
  suites: Element[];
}

const PARSER_OPTIONS = {
  preserveOrder: true,
  ignoreAttributes: false,
  attributeNamePrefix: "",
  parseTagValue: false,
  trimValues: false,
  cdataPropName: "#cdata",
  // A report may declare entities that grow without bound. `decode` knows only XML's own.
  processEntities: false,
  stopNodes: ["*.system-out", "*.system-err"],
};
const nodesSchema = z.array(z.record(z.string(), z.unknown())).catch([]);
const attributesSchema = z.record(z.string(), z.string()).catch({});
const ENTITIES: Partial<Record<string, string>> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

function decode(text: string): string {
  return text.replaceAll(
    /&(?:#(\d{1,7}|x[\da-f]{1,6})|([a-z]+));/gi,
    (whole, digits?: string, name?: string) => {
      const code = Number(`0${digits}`);
      return code <= 0x10ffff ? String.fromCodePoint(code) : (ENTITIES[name ?? ""] ?? whole);
    },
  );
}

function toElement(tag: string, content: unknown, given?: unknown): Element {
  const entries = Object.entries(attributesSchema.parse(given ?? {}));
  const attributes = Object.fromEntries(
    entries.map(([name, value]) => [name, stripVTControlCharacters(decode(value))]),
  );
  const element: Element = { tag, attributes, children: [], text: "" };
  for (const { ":@": own, ...node } of nodesSchema.parse(content))
    for (const [name, value] of Object.entries(node)) {
      if (typeof value === "string") element.text += tag === "#cdata" ? value : decode(value);
      else if (name === "#cdata") element.text += toElement(name, value).text;
      else if (!/^(system-(out|err)|properties)$/.test(name))
        element.children.push(toElement(name, value, own));
    }
  return element;
}

function parseCases(parser: XMLParser, text: string): Case[] {
  const find = (element: Element, suites: Element[]): Case[] =>
    element.tag === "testcase"
      ? [{ element, suites }]
      : element.children.flatMap((child) =>
          find(child, element.tag === "testsuite" ? [...suites, element] : suites),
        );
  try {
    return find(toElement("", parser.parse(withoutCutCase(text))), []);
  } catch {
    return [];
  }
}

/** A test whose report is cut off would seem to have passed. */
function withoutCutCase(text: string): string {
  if (/<\/testsuites?>$/.test(text.trimEnd().slice(-20))) return text;
  const start = text.lastIndexOf("<testcase");
  const [whole = ""] =
    /^<testcase(?:"[^"]*"|'[^']*'|[^"'>])*\/>|^[^]*<\/testcase>/.exec(text.slice(start)) ?? [];
  return start < 0 ? "" : text.slice(0, start) + whole;
}

/** What Surefire and Gradle call the set-up of a class. */
const WHOLE_CLASS = /^(|initializationError|classMethod|executionError)$/;

function toResult({ element, suites }: Case, report: string, finder: SourceFinder): TestResult {
  const { name = "", classname = "", line, status } = element.attributes;
  const stated = [element, ...suites.toReversed()].map(
    ({ attributes }) => attributes.file ?? attributes.filepath,
  );
  const byClass = finder.findClass(classname, report);
  const file = finder.findPath(stated.find(Boolean) ?? "", report) ?? byClass?.file ?? "";
  // Node gives every test the class "test".
  const groups = /^(test)?$/.test(classname)
    ? suites.map(({ attributes }) => attributes.name ?? "").filter((each) => posix.normalize(each) !== file)
    : [byClass?.file === file ? byClass.rest : classname];
  const fullName = [...groups.filter((group) => !name.includes(group)), name].join(" > ");

  // Surefire's `flakyFailure` is an earlier try of a test that then passed.
  const failure = element.children.find(({ tag }) => tag === "failure" || tag === "error");
  const isSkipped =
    element.children.some(({ tag }) => tag === "skipped") || /^(notrun|skipped|disabled)$/.test(status ?? "");
  const place = { file, name: fullName, line: /^[1-9]\d{0,8}$/.test(line ?? "") ? Number(line) : undefined };
  if (isSkipped && !failure) return { ...place, status: "skipped" };
  if (!failure) return { ...place, status: "passed" };
  const isWholeClass = file && (WHOLE_CLASS.test(name) || (name === classname && byClass));
  const message = failure.attributes.message || stripVTControlCharacters(failure.text).trim();
  return { ...place, name: isWholeClass ? "" : fullName, status: "failed", message };
}
