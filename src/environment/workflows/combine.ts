// Joins the plans of all jobs into one environment and one list of checks.
import { type LeftToCi, type Services, TOOL_NAMES, type Tools } from "../../config/schema/environment.ts";
import { ANY_VERSION } from "../../config/schema/versions.ts";
import { printableLine } from "../../text/printable.ts";
import type { CiChecks } from "../contract.ts";
import { UNSTABLE } from "./actions.ts";
import type { Command, WorkflowContext } from "./model.ts";
import type { Plan } from "./plan.ts";
import { hasTests, rankPlans } from "./rank.ts";
import { render } from "./render.ts";
import { identify, selectPlans } from "./select.ts";
import { showUnknowns, WORKSPACE } from "./unknown.ts";
import { chooseShared, listInline } from "./variables.ts";

const MAX_COMMANDS = 20;
const MAX_COMMAND_LENGTH = 4000;
const MAX_LEFT = 30;
const MAX_LEFT_IN_JOB = 5;
const MAX_TEXT_LENGTH = 100;
/** An install with one of these leaves something out. */
const PARTIAL =
  / (--(ignore-scripts|prod|production|omit|only|no-dev|filter|workspace|package|no-root)|-[wFP])\b/g;
const FULLER = / --(all-|extra|group|with|dev\b)/g;

type Install = Plan["installs"][number];

/** Where the system's Python is read-only, pip installs into this. */
const VENV = { bin: `${WORKSPACE}/.venv/bin`, create: "python3 -m venv .venv" };

const needsVenv = ({ usesPip, installs }: Plan) =>
  usesPip && !installs.some(({ source }) => /\b(venv|virtualenv)\b(?!\/)/.test(source));

/** Several jobs' installs of one folder become the fullest of them. pip's add to each other. */
function chooseInstalls(plans: Plan[]): Install[] {
  const chosen = new Map<string, Install>();
  const measure = ({ source }: Install) =>
    (source.match(FULLER)?.length ?? 0) - (source.match(PARTIAL)?.length ?? 0);
  for (const install of plans.flatMap(({ installs }) => installs)) {
    const key = /^(pip|script)$/.test(install.family)
      ? identify(install)
      : `${install.family} ${install.folder} ${/(?:--prefix|--dir|--cwd|--directory|--project|-C)[ =](\S+)/.exec(install.source)?.[1]}`;
    const other = chosen.get(key);
    if (!other || (other.program === install.program && measure(install) > measure(other)))
      chosen.set(key, install);
  }
  return [...chosen.values()];
}

function chooseTools(plans: Plan[], started: Install["tools"]): Tools {
  const tools: Tools = {};
  for (const name of TOOL_NAMES) {
    const version = plans.map((plan) => plan.tools[name]).find((each) => each && !UNSTABLE.test(each));
    if (version ?? started.includes(name)) tools[name] = version ?? ANY_VERSION;
  }
  return tools;
}

function shorten(text: string): string {
  const characters = Array.from(printableLine(showUnknowns(text.slice(0, 4 * MAX_TEXT_LENGTH))));
  return characters.length > MAX_TEXT_LENGTH
    ? `${characters.slice(0, MAX_TEXT_LENGTH - 1).join("")}…`
    : characters.join("");
}

/** One entry for a step, and one for a job of which nothing runs for a single reason. */
function listLeft(plans: Plan[]): LeftToCi[] {
  const run = new Set(plans.flatMap(({ checks }) => checks.map(identify)));
  return [...new Set(plans.map(({ leg }) => leg.jobId))].flatMap((jobId) => {
    const legs = plans.filter(({ leg }) => leg.jobId === jobId);
    const all = legs.flatMap(({ left }) => left).filter((entry) => !run.has(identify(entry)));
    const entries = all.filter(
      ({ stepId }, index) => all.findIndex((other) => other.stepId === stepId) === index,
    );
    return entries.slice(0, MAX_LEFT_IN_JOB);
  });
}

function capLeft(entries: LeftToCi[]): LeftToCi[] {
  const short = entries.map(({ step, reason }) => ({ step: shorten(step), reason: shorten(reason) }));
  const all = [...new Map(short.map((entry) => [JSON.stringify(entry), entry])).values()];
  if (all.length <= MAX_LEFT) return all;
  return [
    ...all.slice(0, MAX_LEFT - 1),
    { step: `${all.length - MAX_LEFT + 1} more steps`, reason: "the list is too long" },
  ];
}

/** `plans` are in the order of their jobs. `unread` are the jobs and files that gave no plan. */
export function combinePlans(plans: Plan[], unread: LeftToCi[], context: WorkflowContext): CiChecks {
  const ranked = selectPlans(rankPlans(plans, context)).map((plan) => {
    const activate = <Each extends Command>(each: Each) => ({ ...each, paths: [...each.paths, VENV.bin] });
    return needsVenv(plan)
      ? { ...plan, installs: plan.installs.map(activate), checks: plan.checks.map(activate) }
      : plan;
  });
  const jobIds = [...new Set(plans.map(({ leg }) => leg.jobId))];
  const ordered = jobIds.flatMap((jobId) => ranked.filter(({ leg }) => leg.jobId === jobId));
  // With no tests to run here, the project's own tests will want what the job with CI's tests has.
  const standIn = ranked.some(hasTests)
    ? undefined
    : (ranked.find(({ left }) => left.some(({ role }) => role === "test")) ??
      ranked.find(
        ({ installs, tools, left }) =>
          installs.length > 0 || (left.length === 0 && Object.keys(tools).length > 0),
      ));
  const used = ranked.filter((plan) => plan.checks.length > 0 || plan.leg.isSetupOnly || plan === standIn);

  const all = ordered.flatMap(({ checks }) => checks);
  const withServices = used.filter(({ services }) => Object.keys(services).length > 0);
  const env = chooseShared(
    all,
    withServices.flatMap(({ checks, leg }): Command[] => [
      ...checks.filter(({ role }) => role === "test"),
      ...(checks.length > 0 ? checks : leg.steps.map((step) => ({ ...step, parts: [] }))),
    ]),
  );
  const left = [...listLeft(ordered), ...unread];
  const write = <Each extends Install | Plan["checks"][number]>(commands: Each[], isInstall: boolean) => {
    const written = commands.map((each) => ({
      ...each,
      text: render(each, listInline(each, env, isInstall)),
    }));
    // Tests are the last to give way.
    const isTest = (each: Each) => "role" in each && each.role === "test";
    const fitting = written.filter(({ text }) => text.length <= MAX_COMMAND_LENGTH && !text.includes("\0"));
    const kept = new Set(
      fitting.toSorted((a, b) => Number(isTest(b)) - Number(isTest(a))).slice(0, MAX_COMMANDS),
    );
    for (const each of written.filter((one) => !kept.has(one)))
      left.push({
        step: each.label,
        reason: fitting.includes(each) ? `Coppice runs at most ${MAX_COMMANDS} commands` : "it is too long",
      });
    return written.filter((each) => kept.has(each));
  };
  const [installs, checks] = [write(chooseInstalls(used), true), write(all, false)];
  return {
    setup: [...(used.some(needsVenv) ? [VENV.create] : []), ...installs.map(({ text }) => text)],
    verify: [...new Set(checks.map(({ text }) => text))],
    hasTests: checks.some(({ role }) => role === "test"),
    env,
    tools: chooseTools(
      used,
      [...installs, ...checks].flatMap(({ tools }) => tools),
    ),
    services: used.reduce<Services>((found, { services }) => ({ ...services, ...found }), {}),
    leftToCi: capLeft(left),
  };
}
