import { parse } from "unbash";
import { print } from "unbash/printer";
import { type Call, listCalls as listCallsWith } from "../../environment/syntax/shell.ts";
import type { Tree } from "./tree.ts";

export { type Call, isOperand, quote, takeOptions } from "../../environment/syntax/shell.ts";

/** Without comments and layout. */
export function normalizeShell(text: string): string {
  const script = parse(text);
  return script.errors?.length ? text : print(script);
}

/** The calls of a script in this tree. Text that only the run itself could tell is `*`. */
export function listCalls(tree: Tree, text: string, start: string, argv: string[] = []): Call[] {
  const findFolders = (folder: string, word: string) => tree.find(tree.folders, folder, word);
  return listCallsWith({ findFolders, unknown: "*", maxValueLength: 10_000 }, text, start, argv);
}
