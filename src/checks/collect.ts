import { open, symlink, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { z } from "zod";
import { withTempFolder } from "../sandbox/temporary.ts";
import { NODE } from "../sandbox/variables.ts";
import { truncate } from "../text/words.ts";
import { parseJson } from "../worktrees/scratch.ts";
import {
  type Checkout,
  type RunOptions,
  type TestResult,
  type TestRun,
  testResultSchema,
} from "./contract.ts";
import { MAX_XML_BYTES, readReports } from "./junit.ts";

// The project's command runs unchanged, after runners/enter.sh has put a hook in the way of each known runner. A hook
// reads its `RunOptions` from $COPPICE_REPORT/options.json. It appends JSON lines to $COPPICE_REPORT/results.jsonl:
// `{"runner": NAME}` when its runner starts, and a `TestResult` for each test. $COPPICE_REPORT/node is the Node
// that runs Coppice.

/** Enough for several hundred thousand tests. */
const MAX_REPORT_BYTES = 64 * 2 ** 20;
const MAX_NAME_LENGTH = 500;
const MAX_MESSAGE_LENGTH = 2000;

const HAND_OVER = 'NODE_OPTIONS= "$COPPICE_REPORT/node" "$COPPICE_HOOKS/hand-over.cjs"';

const lineSchema = z.union([
  testResultSchema,
  z.object({
    runner: z.string().max(20),
    /** So many failed tests were kept out of the exit code. They fail the run unless JUnit XML shows them. */
    forgiven: z.int().nonnegative().default(0),
  }),
]);

/** Runs a command, and reads the result of each test. `reports` are globs of JUnit XML files that it may write. */
export async function runAndCollect(
  checkout: Checkout,
  command: string,
  { only, keepGoing, reports: globs = [], step = 1 }: RunOptions & { reports?: string[]; step?: number } = {},
): Promise<TestRun> {
  const hooked = `. "$COPPICE_HOOKS/enter.sh"; ${command}`;
  const { result, text, since } = await runWithHooks(checkout, hooked, { only, keepGoing }, step);
  const lines = text.split("\n").flatMap((line) => (line ? (parseJson(lineSchema, line) ?? []) : []));
  const runners = new Set(lines.flatMap((line) => ("runner" in line ? checkout.redact(line.runner) : [])));
  const known = lines.filter((line) => "status" in line);

  const options = { globs, since, maxBytes: MAX_XML_BYTES };
  const fromXml =
    globs.length > 0 ? await readReports((await runWithHooks(checkout, HAND_OVER, options)).text, known) : [];
  if (fromXml.length > 0) runners.add("junit");
  const forgiven = lines.reduce((sum, line) => sum + ("forgiven" in line ? line.forgiven : 0), 0);
  const hidesFailure = result.passed && forgiven > fromXml.filter(({ status }) => status === "failed").length;
  return {
    ...result,
    ...(hidesFailure && { passed: false, ending: "exit code 1" }),
    runners: [...runners],
    tests: [...known, ...fromXml].map((test) => cleanResult(test, checkout.redact)),
  };
}

/** `text` is what the command reported, and `since` is when it began, by the clock of the file system. */
function runWithHooks(checkout: Checkout, command: string, options: object, step?: number) {
  const hooks = dirname(createRequire(import.meta.url).resolve("#runners/enter.sh"));
  return withTempFolder("report", async (folder) => {
    await writeFile(join(folder, "options.json"), JSON.stringify(options));
    await symlink(NODE, join(folder, "node"));
    // Opened before the run, since the command could put a link to any file of the host in its place.
    const file = await open(join(folder, "results.jsonl"), "w+");
    try {
      const since = (await file.stat()).mtimeMs;
      const result = await checkout.run(command, {
        step,
        mounts: {
          COPPICE_HOOKS: { source: hooks, target: "/coppice/hooks" },
          COPPICE_REPORT: { source: folder, target: "/coppice/report", writable: true },
        },
      });
      const isWhole = (await file.stat()).size <= MAX_REPORT_BYTES;
      return { result, since, text: isWhole ? await file.readFile("utf8") : "" };
    } finally {
      await file.close();
    }
  });
}

function cleanResult({ file, name, message, ...rest }: TestResult, redact: Checkout["redact"]): TestResult {
  const clean = (given: string, max: number) => truncate(redact(given), max);
  return {
    ...rest,
    file: clean(file, MAX_NAME_LENGTH),
    name: clean(name, MAX_NAME_LENGTH),
    message: message && clean(message, MAX_MESSAGE_LENGTH),
  };
}
