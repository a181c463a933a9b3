// Walks the steps of one leg as a runner would, and fills in their expressions.
import { posix } from "node:path";
import type { Files } from "../../project.ts";
import { UnreadableError } from "../budget.ts";
import { parseTemplate } from "./document.ts";
import { takeExports } from "./exports.ts";
import { decide, Open, resolve, type Scope, type Table } from "./expressions.ts";
import { REASONS, type Step, type Variables } from "../model.ts";
import { actionSchema, text, texts, type WrittenStep } from "./schema.ts";
import { useLocalhost } from "./services.ts";
import { explainUnknowns, isKnown, markUnknown, WORKSPACE } from "../unknown.ts";

const MAX_STEPS = 200;
const MAX_DEPTH = 5;
const STEP_COST = 200;
/** Conditions that pick the changed projects, or keep forks out. They hold for some pull requests, so the step runs. */
const USUALLY_TRUE =
  /^(needs\.|github\.(repository|event\.)|hashFiles|steps\.[\w-]*(filter|change|diff|skip))/i;

export interface Walk {
  files: Files;
  /** The config's variables, which outrank the workflow's. */
  fixed: Variables;
  hosts: string[];
  shared: Variables;
  paths: string[];
  /** Where `actions/checkout` put the repository, inside the workspace. */
  checkoutPath: string;
  steps: Step[];
}

/** What the steps of a job, or of a composite action, have in common. */
interface Parent {
  id: string;
  defaults: Table;
  own: Variables;
  /** The composite actions that led here. */
  callers: string[];
  obstacle?: string;
}

/** Whether a job or a step runs. A text says why that cannot be told. */
export function judgeCondition(condition: unknown, scope: Scope): boolean | string {
  const result = decide(condition, scope);
  if (typeof result === "boolean") return result;
  return explainUnknowns(result.filter((name) => !USUALLY_TRUE.test(name))) ?? true;
}

/** With `continue-on-error`, a later step may still end the job for this step's failure. */
function failsLater({ id }: WrittenStep, steps: WrittenStep[], { budget }: Scope): boolean {
  const written = id ? steps.map((step) => JSON.stringify(step)) : [];
  budget.spend(written.join().length);
  return written.some((step) => step.includes(`steps.${id}.outcome`) && /exit [1-9]|setFailed/.test(step));
}

/** A path of the workspace as a folder of the repository. Undefined if it is outside. */
function toFolder(written: string, { checkoutPath }: Walk): string | undefined {
  const path = written.replace(WORKSPACE, ".");
  const relative = posix.relative(posix.join("/workspace", checkoutPath), posix.resolve("/workspace", path));
  return /^(\.\.|\$|~)/.test(relative) ? undefined : `/${relative}`;
}

/** With a `path`, the workspace is a folder above the repository, which Coppice does not have. */
function relocate(variables: Variables, walk: Walk): Variables {
  const root = posix.join(WORKSPACE, walk.checkoutPath);
  const entries = Object.entries(variables).filter(
    ([name, value]) =>
      !Object.hasOwn(walk.fixed, name) && (!value.includes(WORKSPACE) || value.includes(root)),
  );
  return Object.fromEntries(
    entries.map(([name, value]) => [
      name,
      useLocalhost(
        value.replaceAll(root, () => WORKSPACE),
        walk.hosts,
        name,
      ),
    ]),
  );
}

async function walkAction(
  step: Step,
  inputs: Variables,
  scope: Scope,
  walk: Walk,
  parent: Parent,
  path: string,
) {
  const folder = toFolder(path, walk);
  const read = (name: string) => walk.files.read(posix.join(folder ?? "", name).slice(1));
  const source = folder && ((await read("action.yml")) ?? (await read("action.yaml")));
  if (!folder || source === undefined) throw new UnreadableError(`its action ${path} is missing`);
  if (parent.callers.includes(folder) || parent.callers.length >= MAX_DEPTH)
    throw new UnreadableError("its actions call each other too deeply");
  const action = actionSchema.parse(parseTemplate("action", source));
  if (action.runs.using !== "composite") return false;
  const defaults = Object.entries(action.inputs).map(([name, input]) => [
    name,
    text.parse(resolve(input.default, scope)),
  ]);
  const { github } = scope.contexts;
  const actionPath = posix.join(WORKSPACE, walk.checkoutPath, folder);
  const contexts = {
    ...scope.contexts,
    inputs: { ...Object.fromEntries(defaults), ...inputs },
    github: new Open({ ...(github instanceof Open && github.known), action_path: actionPath }),
  };
  const { id, own, obstacle } = step;
  const callers = [...parent.callers, folder];
  await walkSteps(action.runs.steps, { ...scope, contexts }, walk, {
    id,
    own,
    obstacle,
    callers,
    defaults: {},
  });
  return true;
}

/** Adds the steps to `walk.steps`. Returns the `steps` context after the last. */
export async function walkSteps(
  written: WrittenStep[],
  outer: Scope,
  walk: Walk,
  parent: Parent,
): Promise<Table> {
  const results: Table = {};
  const createScope = (own: Variables): Scope => {
    const env = { PATH: "${PATH}", HOME: "${HOME}", ...walk.shared, ...own, ...walk.fixed };
    outer.budget.spend(Object.values(env).reduce((sum, value) => sum + 10 + value.length / 10, STEP_COST));
    return { ...outer, contexts: { ...outer.contexts, steps: results, env } };
  };
  for (const [index, each] of written.entries()) {
    const own = { ...parent.own, ...texts.parse(resolve(each.env, createScope(parent.own))) };
    const scope = createScope(own);
    const runs = judgeCondition(each.if, scope);
    const outputs: Table = { "cache-hit": "" };
    const outcome = runs === false ? "skipped" : "success";
    results[each.id] = { outcome, conclusion: outcome, outputs: runs === false ? {} : new Open(outputs) };
    const mayFail = resolve(each["continue-on-error"], scope) === true;
    if (runs === false || (mayFail && !failsLater(each, written, outer))) continue;
    if (walk.steps.length >= MAX_STEPS) throw new UnreadableError(REASONS.tooLarge);

    const fill = (value: unknown) => text.parse(resolve(value, scope));
    const place = fill(each["working-directory"] ?? parent.defaults["working-directory"]);
    const folder = toFolder(place, walk);
    const step: Step = {
      id: `${parent.id}.${index}`,
      name: fill(each.name) || undefined,
      script: "",
      folder: (each.uses ? undefined : folder) ?? "/",
      shell: fill(each.shell ?? parent.defaults.shell),
      shared: relocate(walk.shared, walk),
      own: relocate(own, walk),
      paths: walk.paths,
      obstacle: parent.obstacle ?? (runs === true ? undefined : runs),
    };
    if (each.uses) {
      const inputs = texts.parse(resolve(each.with, scope));
      if (each.uses.startsWith("./") && (await walkAction(step, inputs, scope, walk, parent, each.uses)))
        continue;
      const [name = "", ref = ""] = each.uses.split("@");
      if (name === "actions/checkout" && !inputs.repository)
        walk.checkoutPath = (inputs.path ?? "").replace(WORKSPACE, ".");
      walk.steps.push({ ...step, action: { name, ref, inputs } });
      continue;
    }
    const actionPath = posix.join(WORKSPACE, walk.checkoutPath, parent.callers.at(-1) ?? "");
    const script = fill(each.run)
      .replaceAll(markUnknown("github.sha"), () => "$(git rev-parse HEAD)")
      .replaceAll(/\$\{GITHUB_ACTION_PATH\}|\$GITHUB_ACTION_PATH\b/g, () => actionPath)
      .replaceAll(posix.join(WORKSPACE, walk.checkoutPath), () => WORKSPACE);
    const exported = takeExports(script, { ...walk.shared, ...own, ...walk.fixed }, step.folder);
    walk.steps.push({
      ...step,
      script: useLocalhost(exported.script, walk.hosts),
      obstacle: step.obstacle ?? (folder ? undefined : "it runs outside the repository"),
    });
    if (step.obstacle) continue;
    Object.assign(outputs, exported.outputs);
    walk.shared = { ...walk.shared, ...exported.env };
    walk.paths = [...exported.paths.filter(isKnown), ...walk.paths];
  }
  return results;
}
