// Follows the GitHub workflows that run for pull requests or pushes.
import { posix } from "node:path";
import { followMentions } from "./configs.ts";
import type { Definition } from "./definition.ts";
import { entriesOf, get, listOf, type Part, rewrite, stringsOf, toTable, whole } from "./parts.ts";
import { normalizeShell } from "./shell.ts";
import { ROOT } from "./tree.ts";

const EXPRESSION = /\$\{\{(.*?)\}\}/g;

/** Without the versions of actions and the names of steps. A job's name counts: it names the check. */
const workflow: Part = (text, path) =>
  rewrite(whole(text, path), (key, value) => {
    if (key === "steps")
      return listOf(value).map((step) => toTable(entriesOf(step).filter(([name]) => name !== "name")));
    if (typeof value !== "string") return value;
    if (key === "uses") return value.replace(/@.*/, "");
    // An expression is not shell, so the parser gets it as a plain word.
    return key === "run"
      ? normalizeShell(value.replaceAll(EXPRESSION, (match) => Buffer.from(match).toString("hex")))
      : value;
  });

function isCheck(triggers: unknown): boolean {
  const events =
    entriesOf(triggers).length > 0 ? entriesOf(triggers).map(([name]) => name) : stringsOf(triggers);
  const filters = entriesOf(get(triggers, "push"))
    .map(([name]) => name)
    .join();
  const isForTags = filters.includes("tags") && !filters.includes("branches");
  return events.some(
    (event) => /^(pull_request(_target)?|merge_group)$/.test(event) || (event === "push" && !isForTags),
  );
}

async function followFile(definition: Definition, path: string): Promise<void> {
  if (!definition.isFirstVisit("workflow", path)) return;
  const { tree } = definition;
  await definition.dependOn(path, workflow);
  const file = await definition.read(path, whole);
  for (const job of [get(file, "runs"), ...entriesOf(get(file, "jobs")).map(([, each]) => each)]) {
    const matrix = get(job, "strategy", "matrix");
    /** The text once for each value that the matrix gives it. Any other expression becomes `*`. */
    const fill = (text: string) => {
      const key = /\$\{\{ *matrix\.([\w-]+) *\}\}/.exec(text);
      const values = key?.[1]
        ? stringsOf([matrix, ...listOf(get(matrix, "include"))].map((each) => get(each, key[1] ?? "")))
        : [];
      const texts =
        key && values.length > 0 ? values.map((value) => text.replaceAll(key[0], () => value)) : [text];
      return texts.map((each) => each.replaceAll(EXPRESSION, "*"));
    };
    for (const step of [job, ...listOf(get(job, "steps"))]) {
      const places = [step, get(job, "defaults", "run"), get(file, "defaults", "run")];
      const [written = "."] = stringsOf(places.map((place) => get(place, "working-directory")));
      const found = fill(written).flatMap((name) => tree.find(tree.folders, ROOT, name));
      for (const folder of found.length > 0 ? found : [ROOT])
        for (const command of stringsOf([
          get(step, "run"),
          get(step, "with", "run"),
          get(step, "with", "command"),
        ]).flatMap(fill))
          definition.addShell(command, folder);
      for (const action of stringsOf(get(step, "uses"))) {
        if (!action.startsWith("./"))
          await followMentions(definition, action.replace(/(-action)?@.*/, ""), ROOT);
        else
          for (const name of ["", "action.yml", "action.yaml"])
            for (const other of tree.find(tree.files, ROOT, posix.join(action, name)))
              await followFile(definition, other);
      }
    }
  }
}

export async function followWorkflows(definition: Definition): Promise<void> {
  const { tree } = definition;
  for (const path of tree.find(tree.files, ROOT, ".github/workflows/*.{yml,yaml}"))
    if (isCheck(get(await definition.read(path, whole), "on"))) await followFile(definition, path);
}
