import { listCalls } from "../../environment/syntax/shell.ts";
import { judgeName, judgeProgram } from "../../environment/workflows/judge/programs.ts";
import { unwrap } from "../../environment/workflows/judge/wrappers.ts";
import { cannotRun, passesNoTest, type Run } from "../results.ts";

/** A known program outranks its arguments, so `ruff check tests` and the shell's own `test` run no tests. */
function isNamedAsTests(command: string): boolean {
  const reading = { findFolders: () => [], unknown: "*", maxValueLength: 1000 };
  return listCalls(reading, command, "/").some((call) => {
    const { words } = unwrap(call.words);
    const line = words.join(" ");
    const effect = judgeProgram(words) ?? judgeName(line.replace(/^(p?npm|yarn|bun|make|just)( run)? /, ""));
    const isTest = effect?.kind === "check" && effect.role === "test";
    return isTest ? !/^(test|\[|grep|diff|find) /.test(line) : /^make( -\S+)* check$/.test(line);
  });
}

/** Where no known runner has counted the tests, the command's name must tell. */
export const passesTests = (command: string, run: Run) =>
  !cannotRun(run) && (run.runners.length > 0 ? !passesNoTest(run) : isNamedAsTests(command));
