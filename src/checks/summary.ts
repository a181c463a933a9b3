import { ANY_VERSION } from "../config/schema/versions.ts";
import { code, escapeInline } from "../text/markdown/escape.ts";
import { formatCount } from "../text/words.ts";
import {
  type Evidence,
  formatTest,
  ranNoTest,
  INSTALL_TOOLS,
  lacksProgram,
  listMissingPrograms,
  type Test,
  type TEST_LISTS,
  type Verdict,
} from "./verdict.ts";

export const MAX_NAMES = 6;
const MAX_NAME_LENGTH = 100;

/** A sentence of plain text with no word of a user's, and the tests or files that it is about. */
export interface Statement {
  text: string;
  names: string[];
  /** Plain text to show after the name of the same index. */
  notes?: string[];
  /** How many more there are. */
  more: number;
  /** It is why the verdict is not green. */
  blocks?: boolean;
}

type List = (typeof TEST_LISTS)[number];

const inflect = (count: number, one: string, many: string) => (count === 1 ? one : many);

/** The sentence for each list, given a phrase such as "2 tests" and its count. */
const SENTENCES: Record<List, (tests: string, count: number) => string> = {
  failing: (tests, count) => `${tests} ${inflect(count, "fails", "fail")} with this change`,
  dropped: (tests, count) => `${tests} passed on the base, and no longer ${inflect(count, "runs", "run")}`,
  proving: (tests, count) =>
    `${tests} ${inflect(count, "fails", "fail")} without this change and ${inflect(count, "passes", "pass")} with it`,
  changed: (tests, count) => `${tests} now ${inflect(count, "expects", "expect")} something else`,
  alreadyFailing: (tests, count) => `${tests} already ${inflect(count, "fails", "fail")} on the base`,
  flaky: (tests, count) =>
    `${tests} both passed and failed on the same code, so ${inflect(count, "it is", "they are")} flaky`,
};

/** The end of a name tells it from its neighbours, so its outer suites are left out first, and then its middle. */
function shorten(name: string): string {
  const parts = name.split(" > ");
  while (parts.length > 1 && parts.join(" > ").length > MAX_NAME_LENGTH) parts.shift();
  const letters = Array.from(parts.join(" > "));
  const half = MAX_NAME_LENGTH / 2;
  return (
    letters.length > MAX_NAME_LENGTH ? [...letters.slice(0, half), "…", ...letters.slice(-half)] : letters
  ).join("");
}

const toStatement = (text: string, names: string[], count = names.length): Statement => ({
  text,
  names: names.slice(0, MAX_NAMES).map(shorten),
  more: Math.max(0, count - MAX_NAMES),
});

/** A name that several files have gets its file. */
const listNames = (tests: Test[]) =>
  tests
    .slice(0, MAX_NAMES)
    .map(({ name, file }) =>
      tests.some((other) => other.name === name && other.file !== file) ? `${name} (${file})` : name,
    );

function getNoun(tests: Test[], list: List): string {
  if (list === "flaky" && tests.every(({ file }) => !file)) return "check";
  return tests.every(({ file, name }) => file === name) ? "test file" : "test";
}

function describeList(evidence: Evidence, list: List): Statement | undefined {
  const tests = evidence[list];
  const count = evidence.lengths?.[list] ?? tests.length;
  const text = SENTENCES[list](formatCount(count, getNoun(tests, list)), count);
  return count > 0 ? toStatement(text, listNames(tests), count) : undefined;
}

const describeNames = (text: string, names: string[] = [], count = names.length) =>
  count > 0 ? toStatement(text, names, count) : undefined;

const describeTests = (text: string, tests: Test[] = []) =>
  describeNames(text, listNames(tests), tests.length);

/** Why the verdict is not green, or would not be if no writer had accepted it. */
function describeFindings(verdict: Verdict, evidence: Evidence) {
  const failed = verdict.steps.flatMap(({ result, command }) => (result === "failed" ? command : []));
  const checksFail = `${formatCount(failed.length, "check")} ${inflect(failed.length, "fails", "fail")} with this change`;
  const unchecked = verdict.steps.filter(({ result }) => result === "base-fails");
  const baseFails = unchecked.flatMap((step) => (lacksProgram(step) ? [] : step.command));
  const blocks = verdict.acceptedBy === undefined;
  const mark = (statement: Statement | undefined, isBlocking = true) =>
    statement && { ...statement, blocks: isBlocking };
  return [
    mark(describeList(evidence, "failing") ?? describeNames(checksFail, failed)),
    mark(describeList(evidence, "dropped"), blocks),
    mark(
      describeNames(
        "It changes what the checks run",
        evidence.checksChanged,
        evidence.lengths?.checksChanged,
      ),
      blocks,
    ),
    mark(describeNames("Not checked, because a program is missing", listMissingPrograms(verdict))),
    mark(describeNames("Not checked, because the base fails this too", baseFails)),
    unchecked.some(({ command }) => command === INSTALL_TOOLS) &&
      mark(toStatement("Not checked, because a tool that the project needs cannot be installed", [])),
    ranNoTest(verdict) && failed.length === 0 && mark(toStatement("The test runner ran no test", [])),
  ];
}

function describeBehaviour(verdict: Verdict, evidence: Evidence) {
  const { total, proving, changed, alreadyFailing, lengths } = evidence;
  const passing = total - (lengths?.alreadyFailing ?? alreadyFailing.length);
  const whatPasses =
    total > 0 ? `${formatCount(passing, "test")} ${inflect(passing, "passes", "pass")}` : "The checks pass";
  const passes =
    verdict.steps.length > 0 &&
    verdict.steps.every(({ result }) => result === "passed") &&
    !ranNoTest(verdict);
  const proved = new Set(proving.map(formatTest));
  const loosened =
    lengths?.proving || evidence.notWithoutChange
      ? []
      : changed.filter((test) => !proved.has(formatTest(test)));
  return [
    describeList(evidence, "proving") ??
      (passes &&
        !verdict.byCi &&
        toStatement(verdict.replayed ? whatPasses : `${whatPasses}, but no test shows this change`, [])),
    describeList(evidence, "changed"),
    describeTests("Rewritten to pass both with and without this change, so they may check less", loosened),
  ];
}

function describeEnvironment({ leftToCi = [], substitutes = [] }: Verdict) {
  const left = describeNames(
    "Left to CI, and not checked here",
    leftToCi.map(({ step }) => step.replaceAll(/\s+/g, " ")),
  );
  const others = describeNames(
    "It ran on other tools than the project asks for",
    substitutes.map(({ name, used }) =>
      used === ANY_VERSION ? name : used ? `${name} ${used}` : `no ${name}`,
    ),
  );
  const notes = substitutes.map(({ wanted, used, reason }) =>
    used && used !== ANY_VERSION ? `not ${wanted}, because ${reason}` : reason,
  );
  return [left && { ...left, notes: leftToCi.map(({ reason }) => reason) }, others && { ...others, notes }];
}

/** What the tests show about a change, and what was not checked. The most important comes first. */
export function describeEvidence(verdict: Verdict): Statement[] {
  const { evidence, byCi } = verdict;
  if (!evidence) return [];
  const statements = [
    ...describeFindings(verdict, evidence),
    ...describeBehaviour(verdict, evidence),
    ...describeEnvironment(verdict),
    describeList(evidence, "alreadyFailing"),
    describeTests("Failed on the base, and now removed or skipped", evidence.removedFailing),
    describeList(evidence, "flaky"),
    describeTests("New tests that are skipped", evidence.skipped),
    describeNames(
      "This ended at a test that already fails, so anything that it would run next was not checked",
      evidence.endedEarly,
    ),
    describeNames("No test ran from these files", evidence.notRun),
    describeNames("Dropped tests would not show, because this ran no tests on the base", evidence.notOnBase),
    evidence.notWithoutChange &&
      toStatement(
        "The tests could not be run without this change, because the setup failed or they timed out",
        [],
      ),
    evidence.byFile &&
      toStatement("No known test runner ran, so tests were compared only by file and exit code", []),
    byCi && toStatement("The checks are the repository's CI, so no test was compared with the base", []),
  ];
  return statements.flatMap((statement) => statement || []);
}

/** A Markdown list. */
export function formatEvidence(verdict: Verdict): string {
  return describeEvidence(verdict)
    .map(({ text, names, notes, more, blocks }) => {
      const shown = names.map(
        (name, index) => code(name) + (notes?.[index] ? ` (${escapeInline(notes[index])})` : ""),
      );
      const listed = [...shown, ...(more > 0 ? [`and ${more} more`] : [])].join(", ");
      return `- ${blocks ? `**${text}**` : text}${listed ? `: ${listed}` : "."}`;
    })
    .join("\n");
}
