import { open, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { z } from "zod";
import { withTempFolder } from "../sandbox/temporary.ts";
import { truncate } from "../text/words.ts";
import { parseJson } from "../worktrees/scratch.ts";
import { type Checkout, type RunOptions, type TestRun, testResultSchema } from "./contract.ts";

// The project's command runs unchanged, after runners/enter.sh has put a hook in the way of each known runner. A hook
// reads its `RunOptions` from $COPPICE_REPORT/options.json. It appends JSON lines to $COPPICE_REPORT/results.jsonl:
// `{"runner": NAME}` when its runner starts, and a `TestResult` for each test.

/** Enough for several hundred thousand tests. */
const MAX_REPORT_BYTES = 64 * 2 ** 20;
const MAX_NAME_LENGTH = 500;
const MAX_MESSAGE_LENGTH = 2000;

const lineSchema = z.union([testResultSchema, z.object({ runner: z.string().max(20) })]);

/** Runs a command, and reads the result of each test. `reports` are globs of JUnit XML files that it may write. */
export function runAndCollect(
  checkout: Checkout,
  command: string,
  { only, keepGoing }: RunOptions & { reports?: string[] } = {},
): Promise<TestRun> {
  const hooks = dirname(createRequire(import.meta.url).resolve("#runners/enter.sh"));
  return withTempFolder("report", async (folder) => {
    await writeFile(join(folder, "options.json"), JSON.stringify({ only, keepGoing }));
    // Opened before the run, since the command could put a link to any file of the host in its place.
    const file = await open(join(folder, "results.jsonl"), "w+");
    try {
      const result = await checkout.run(`. "$COPPICE_HOOKS/enter.sh"; ${command}`, {
        COPPICE_HOOKS: { source: hooks, target: "/coppice/hooks" },
        COPPICE_REPORT: { source: folder, target: "/coppice/report", writable: true },
      });
      const isWhole = (await file.stat()).size <= MAX_REPORT_BYTES;
      return { ...result, ...parseReport(isWhole ? await file.readFile("utf8") : "", checkout.redact) };
    } finally {
      await file.close();
    }
  });
}

function parseReport(text: string, redact: Checkout["redact"]): Pick<TestRun, "runners" | "tests"> {
  const lines = text.split("\n").flatMap((line) => (line ? (parseJson(lineSchema, line) ?? []) : []));
  const clean = (given: string, max: number) => truncate(redact(given), max);
  return {
    runners: [...new Set(lines.flatMap((line) => ("runner" in line ? redact(line.runner) : [])))],
    tests: lines
      .filter((line) => "status" in line)
      .map(({ file, name, message, ...rest }) => ({
        ...rest,
        file: clean(file, MAX_NAME_LENGTH),
        name: clean(name, MAX_NAME_LENGTH),
        message: message && clean(message, MAX_MESSAGE_LENGTH),
      })),
  };
}
