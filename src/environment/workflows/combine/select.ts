// Picks what runs from the plans of all legs, so that nothing runs twice and nothing vanishes without a word.
import { isDeepStrictEqual } from "node:util";
import { SERVICE_NAMES, type Services, TOOL_NAMES } from "../../../config/schema/environment.ts";
import type { Plan, Planned } from "../model.ts";
import { findUnstable, listVersions } from "./rank.ts";
import { listInline } from "./variables.ts";

/** How many forms of one step run, for a matrix over folders, scripts or shards. */
const MAX_FORMS = 8;
const ONE_LEG = "Coppice runs one leg of this matrix";

export interface Source {
  folder?: string;
  source?: string;
}

/** `npm run test` and `npm test` are one command. */
export const identify = ({ folder, source }: Source) =>
  `${folder} ${source
    ?.replace(/^(p?npm|yarn) run(-script)? /, "$1 ")
    .replace(/ --if-present\b/, "")
    .replaceAll(/\s+/g, " ")}`;

const describe = (check: Planned) =>
  `${identify(check)} ${listInline(check, {}, false)
    .map((pair) => pair.join("="))
    .toSorted()
    .join(" ")}`;

/** The text without the plan's own versions, as in `-Dsource=17` or `TOXENV=py312`. */
function maskVersions(text: string, plan: Plan): string {
  const numbers = listVersions(plan).flatMap((version) =>
    version && /^[\d.]+$/.test(version) ? version : [],
  );
  const forms = numbers.flatMap((version) => [
    version.replaceAll(".", "\\.?"),
    `1\\.${version.replaceAll(".", "\\.")}`,
  ]);
  return forms.length > 0
    ? text.replaceAll(new RegExp(`(?<![\\d.])(${forms.join("|")})(\\.x)?(?!\\d)`, "g"), "#")
    : text;
}

const configures = ({ source }: Planned) => /^(cmake(?! --build)|meson setup|\S*configure)( |$)/.test(source);

/** It sets up the same build folder in another way, so its later commands would pass for repeats. */
function sharesBuild(plan: Plan, other: Plan): boolean {
  const commands = new Set(other.checks.map(identify));
  const isNew = (check: Planned) => !commands.has(identify(check));
  return (
    plan.leg.jobId !== other.leg.jobId &&
    other.checks.some(configures) &&
    plan.checks.some((check) => configures(check) && isNew(check)) &&
    plan.checks.some((check) => check.role !== "lint" && !isNew(check))
  );
}

function findConflict(plan: Plan, chosen: Plan[]): string | undefined {
  const unstable = findUnstable(plan);
  if (unstable) return `it needs ${unstable.join(" ")}`;
  const pinned = TOOL_NAMES.find((name) => {
    const [own, used] = [plan.tools[name], chosen.find(({ tools }) => tools[name])?.tools[name]];
    const alone = { ...plan, tools: { [name]: own }, services: {} };
    return (
      used &&
      own !== used &&
      !plan.checks.some(({ role }) => role === "test") &&
      plan.checks.some(({ source }) => maskVersions(source, alone) !== source)
    );
  });
  if (pinned) return `it is written for ${pinned} ${plan.tools[pinned]}`;
  if (plan.checks.some(configures) && chosen.some((other) => sharesBuild(plan, other)))
    return "another job builds in the same folder, with other settings";
  const others = chosen.flatMap(({ installs }) => installs);
  const rival = plan.installs.find((own) =>
    others.some(
      ({ family, folder, program }) =>
        family === "node" && own.family === family && own.folder === folder && own.program !== program,
    ),
  );
  if (rival) return `it installs with ${rival.program}, and the other jobs do not`;
  const getAccount = (services: Services, name: (typeof SERVICE_NAMES)[number]) => ({
    ...services[name],
    version: "",
  });
  const service = SERVICE_NAMES.find(
    (name) =>
      plan.services[name] &&
      chosen.some(
        ({ services }) =>
          services[name] && !isDeepStrictEqual(getAccount(services, name), getAccount(plan.services, name)),
      ),
  );
  return service && `it needs another ${service} than the other jobs`;
}

/** Another leg's form of a step runs if it is a plain command for another folder, script or shard. */
function isWorthRunning(check: Planned, plan: Plan, forms: { check: Planned; plan: Plan }[]): boolean {
  const getStart = (each: Planned) => identify(each).split(" ").slice(0, 3).join(" ");
  if (forms.length >= MAX_FORMS * forms.filter((form) => form.plan === forms[0]?.plan).length) return false;
  if (forms.every((form) => form.check.folder !== check.folder)) return true;
  if (check.parts.at(-1)?.text !== check.source || /^(cmake|meson) /.test(check.source) || configures(check))
    return false;
  return forms.every((form) =>
    isDeepStrictEqual(listVersions(form.plan), listVersions(plan))
      ? identify(form.check) !== identify(check)
      : getStart(form.check) !== getStart(check),
  );
}

/** Takes the plans with the best first, and gives each with only what it adds to those before it. */
export function selectPlans(ranked: Plan[]): Plan[] {
  const selected: Plan[] = [];
  const running: Plan[] = [];
  const [exact, masked] = [new Set<string>(), new Map<string, Plan>()];
  const forms = new Map<string, { check: Planned; plan: Plan }[]>();
  const firstLegs = new Map<string, Plan>();
  for (const plan of ranked) {
    const { jobId, name, values } = plan.leg;
    const first = firstLegs.get(jobId);
    if (!first) firstLegs.set(jobId, plan);
    const isNewStep = (id: string) => !first?.leg.steps.some((step) => step.id === id);
    const conflict = findConflict(plan, running);
    const left = plan.left.filter(
      ({ stepId }) => isNewStep(stepId) || !first?.left.some((each) => each.stepId === stepId),
    );
    const checks: Plan["checks"] = [];
    for (const check of plan.checks) {
      const [text, key] = [describe(check), `${jobId} ${check.stepId}`];
      const twin = masked.get(maskVersions(text, plan));
      if (exact.has(text) || (twin && !isDeepStrictEqual(listVersions(twin), listVersions(plan)))) continue;
      const earlier = (forms.get(key) ?? []).filter((form) => form.plan !== plan);
      if (earlier.length > 0 && findUnstable(plan)) continue;
      if (conflict) left.push({ ...check, step: check.label, reason: conflict });
      else if (earlier.length > 0 && !isWorthRunning(check, plan, earlier))
        left.push({ stepId: "legs", step: `${name} (${values.join(", ")})`, reason: ONE_LEG });
      else {
        checks.push({ ...check, isExtra: earlier.length > 0 });
        exact.add(text);
        masked.set(maskVersions(text, plan), plan);
        forms.set(key, [...(forms.get(key) ?? []), { check, plan }]);
      }
    }
    const result = { ...plan, checks, left };
    selected.push(result);
    if (checks.length > 0) running.push(result);
  }
  return selected;
}
