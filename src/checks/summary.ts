import { code } from "../text/markdown/escape.ts";
import { formatCount } from "../text/words.ts";
import {
  type Evidence,
  getVerdictKind,
  ranNoTest,
  type Test,
  type TEST_LISTS,
  type Verdict,
} from "./verdict.ts";

const MAX_NAMES = 6;
const MAX_NAME_LENGTH = 100;

/** A sentence of plain text with no word of a user's, and the tests or files that it is about. */
export interface Statement {
  text: string;
  names: string[];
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
  tests.map(({ name, file }) =>
    tests.some((other) => other.name === name && other.file !== file) ? `${name} (${file})` : name,
  );

function describeList(evidence: Evidence, list: List): Statement[] {
  const tests = evidence[list];
  const count = evidence.lengths?.[list] ?? tests.length;
  const noun = tests.every(({ file, name }) => file === name)
    ? "test file"
    : tests.every(({ file }) => !file) && list === "flaky"
      ? "check"
      : "test";
  return count > 0
    ? [toStatement(SENTENCES[list](formatCount(count, noun), count), listNames(tests), count)]
    : [];
}

/** What the tests show about a change, and what was not checked. The most important comes first. */
export function describeEvidence(verdict: Verdict): Statement[] {
  const { evidence, steps, byCi } = verdict;
  if (!evidence) return [];
  const kind = getVerdictKind(verdict);
  const {
    checksChanged,
    lengths,
    total,
    proving,
    notOnBase = [],
    notRun = [],
    removedFailing = [],
    skipped = [],
  } = evidence;
  const when = (condition: unknown, text: string, names: string[] = [], count?: number) =>
    condition ? [toStatement(text, names, count)] : [];
  const blocking = (statements: Statement[], blocks: boolean) =>
    statements.map((one) => ({ ...one, blocks }));
  const failed = steps.filter(({ result }) => result === "failed").map(({ command }) => command);
  const onBaseToo = steps.filter(({ result }) => result === "base-fails").map(({ command }) => command);
  const passing = total - (lengths?.alreadyFailing ?? evidence.alreadyFailing.length);
  const passes = steps.length > 0 && failed.length + onBaseToo.length === 0 && !ranNoTest(verdict);
  const whatPasses =
    total > 0 ? `${formatCount(passing, "test")} ${inflect(passing, "passes", "pass")}` : "The checks pass";
  return [
    ...blocking(describeList(evidence, "failing"), true),
    ...blocking(
      when(
        failed.length && !evidence.failing.length,
        `${formatCount(failed.length, "check")} ${inflect(failed.length, "fails", "fail")} with this change`,
        failed,
      ),
      true,
    ),
    ...blocking(describeList(evidence, "dropped"), kind === "weakened"),
    ...blocking(
      when(checksChanged.length, "It changes what the checks run", checksChanged, lengths?.checksChanged),
      kind === "weakened",
    ),
    ...blocking(when(onBaseToo.length, "Not checked, because it fails on the base too", onBaseToo), true),
    ...blocking(when(ranNoTest(verdict) && failed.length === 0, "The test runner ran no test"), true),
    ...describeList(evidence, "proving"),
    ...when(passes && !byCi && proving.length === 0, `${whatPasses}, but no test shows this change`),
    ...describeList(evidence, "changed"),
    ...describeList(evidence, "alreadyFailing"),
    ...when(removedFailing.length, "It removes or skips what failed on the base", listNames(removedFailing)),
    ...describeList(evidence, "flaky"),
    ...when(skipped.length, "Not checked, because it is new and skipped", listNames(skipped)),
    ...when(notRun.length, "Not checked, because no test of it was reported", notRun),
    ...when(
      notOnBase.length,
      "Not checked for dropped tests, because its tests did not run on the base",
      notOnBase,
    ),
    ...when(evidence.byFile, "No known test runner ran, so tests were compared only by file and exit code"),
    ...when(byCi, "The checks are the repository's CI, so no test was compared with the base"),
  ];
}

/** A Markdown list. */
export function formatEvidence(verdict: Verdict): string {
  return describeEvidence(verdict)
    .map(({ text, names, more, blocks }) => {
      const listed = [...names.map(code), ...(more > 0 ? [`and ${more} more`] : [])].join(", ");
      return `- ${blocks ? `**${text}**` : text}${listed ? `: ${listed}` : "."}`;
    })
    .join("\n");
}
