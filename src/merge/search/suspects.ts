import { printable } from "../../text/printable.ts";

const WORD = /[^\s:;,'"`()<>|=*?#]+(:\d|\(\d|", line \d)?/g;
const MAX_PATH_LENGTH = 500;
/** Many runners list the files that pass too. */
const PASSING = /^\s*(✓|✔|√|ok\s|PASS\s)|\sPASSED\b/;
const FAILING = /\b(fail|error|not ok|panic)|[✖✗✘×]/i;
/** As in `a.test.js`, `a_spec.rb`, `test_a.py` and `ATest.java`. */
const TEST_AFFIX = /^test[_-]|[._-](test|spec)s?$|(?<=.)(Test|Spec)s?$/;
const TEST_FOLDER = /^(__)?(test|spec)s?(__)?$/;

interface Path {
  /** The innermost first. */
  folders: string[];
  name: string;
  /** The name with no extension, and no word that marks a test. */
  subject: string;
  isTest: boolean;
}

interface Mention extends Path {
  /** Whether its line mentions a failure, or it comes with a line number. */
  nearFailure: boolean;
  count: number;
}

function parsePath(path: string): Path {
  const [name = "", ...folders] = path
    .split(/[/\\]/)
    .filter((part) => !/^\.*$/.test(part))
    .toReversed();
  const stem = name.replace(/(?<=.)\.[^.]*$/, "");
  const subject = stem.replace(TEST_AFFIX, "");
  return { folders, name, subject, isTest: subject !== stem || folders.some((one) => TEST_FOLDER.test(one)) };
}

/** The words of a log that could be files of the project, by subject. */
function findMentions(log: string): Map<string, Mention[]> {
  const mentions = new Map<string, Mention>();
  for (const line of printable(log).split("\n")) {
    if (PASSING.test(line)) continue;
    const failing = FAILING.test(line);
    for (const [match, position = ""] of line.matchAll(WORD)) {
      if (match.length > MAX_PATH_LENGTH) continue;
      const word = match.slice(0, match.length - position.length).replace(/^\[|[\].]+$/g, "");
      if (!/[./]/.test(word) || /node_modules|site-packages/.test(word)) continue;
      const mention = mentions.get(word) ?? { ...parsePath(word), nearFailure: false, count: 0 };
      mention.nearFailure ||= failing || position !== "";
      mention.count++;
      mentions.set(word, mention);
    }
  }
  const bySubject = new Map<string, Mention[]>();
  for (const mention of mentions.values()) {
    const alike = bySubject.get(mention.subject) ?? [];
    alike.push(mention);
    bySubject.set(mention.subject, alike);
  }
  return bySubject;
}

/** From 0 to 4: the file itself, then a test of it, then a file of the same name elsewhere. */
function matchScore(file: Path, mention: Mention): number {
  const agree = file.folders.every((folder, depth) => (mention.folders[depth] ?? folder) === folder);
  if (file.name === mention.name && agree) return mention.folders.length >= file.folders.length ? 4 : 3;
  if (mention.isTest && !file.isTest) return mention.folders.includes(file.folders[0] ?? "") ? 2.5 : 2;
  return file.name === mention.name ? 1 : 0;
}

/** The branches whose files, or tests of those files, a failing log names. The likeliest is first. */
export function rankSuspects(log: string, names: string[], changed: Map<string, string[]>): string[] {
  const mentions = findMentions(log);
  const suspects = names.map((name) => {
    // The best match decides, so that a branch is not suspected for its size.
    let best = 0;
    let count = 0;
    for (const file of (changed.get(name) ?? []).map(parsePath)) {
      for (const mention of mentions.get(file.subject) ?? []) {
        const score = matchScore(file, mention) * (mention.nearFailure ? 3 : 1);
        best = Math.max(best, score);
        if (score > 0) count += mention.count;
      }
    }
    return { name, best, count };
  });
  return suspects
    .filter(({ best }) => best > 0)
    .toSorted((one, other) => other.best - one.best || other.count - one.count)
    .map(({ name }) => name);
}
