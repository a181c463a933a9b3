// Joins the plans of all jobs into one environment and one list of checks.
import { type LeftToCi, type Services, TOOL_NAMES, type Tools } from "../../../config/schema/environment.ts";
import { ANY_VERSION } from "../../../config/schema/versions.ts";

import { type CiChecks, PARTIAL_INSTALL } from "../../contract.ts";
import { UNSTABLE } from "../judge/actions.ts";
import { listLeft } from "./left.ts";
import { type Command, type Plan, REASONS, type WorkflowContext } from "../model.ts";
import type { Judge } from "../judge/effects.ts";
import { judgeTests, keepHarmless } from "./stand-ins.ts";
import { hasTests, rankPlans } from "./rank.ts";
import { render } from "./render.ts";
import { identify, selectPlans } from "./select.ts";
import { WORKSPACE } from "../unknown.ts";
import { chooseShared, listInline } from "./variables.ts";

const MAX_COMMANDS = 20;
const MAX_COMMAND_LENGTH = 4000;
/** When there are too many checks, the last of these give way first. */
const ROLES = ["test", "lint", "build", "other"];
const FULLER = / --(all-|extra|group|with|dev\b)/g;

type Install = Plan["installs"][number];

/** Where the system's Python is read-only, pip installs into this. */
const VENV = { bin: `${WORKSPACE}/.venv/bin`, create: "python3 -m venv .venv" };

/** Unlike other linters, flake8 would read the installed packages too. */
const hideVenv = (part: Command["parts"][number]) =>
  /^(python3? -m )?flake8\b(?!.*exclude)/.test(part.text)
    ? { ...part, text: `${part.text} --extend-exclude=.venv` }
    : part;

/** Poetry installs into a `.venv` that is there, where a check finds the programs without `poetry run`. */
const bypassesPoetry = ({ installs, checks }: Plan) =>
  installs.some(({ source, folder }) => folder === "/" && source.startsWith("poetry ")) &&
  checks.some(({ source }) => !source.startsWith("poetry "));

const needsVenv = (plan: Plan) =>
  (plan.usesPip || bypassesPoetry(plan)) &&
  !plan.installs.some(({ source }) => /\b(venv|virtualenv)\b(?!\/)/.test(source));

/** Several jobs' installs of one folder become the fullest of them. pip's add to each other. */
function chooseInstalls(plans: Plan[]): Install[] {
  const chosen = new Map<string, Install>();
  const measure = ({ source }: Install) =>
    (source.match(FULLER)?.length ?? 0) - (source.match(PARTIAL_INSTALL)?.length ?? 0);
  for (const install of plans.flatMap(({ installs }) => installs)) {
    const key =
      /^(pip|script)$/.test(install.family) || install.parts.at(-1)?.text !== install.source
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
  if (plans.some(({ left }) => left.some(({ reason }) => reason === REASONS.playwright)))
    tools.chromium = ANY_VERSION;
  return tools;
}

/** `plans` are in the order of their jobs. `unread` are the jobs and files that gave no plan. */
export async function combinePlans(
  plans: Plan[],
  unread: LeftToCi[],
  context: WorkflowContext,
  judge: Judge,
): Promise<CiChecks> {
  const ranked = selectPlans(rankPlans(plans, context)).map((plan) => {
    const activate = <Each extends Command>(each: Each) => ({
      ...each,
      parts: each.parts.map(hideVenv),
      paths: [...each.paths, VENV.bin],
    });
    return needsVenv(plan)
      ? { ...plan, installs: plan.installs.map(activate), checks: plan.checks.map(activate) }
      : plan;
  });
  const jobIds = [...new Set(plans.map(({ leg }) => leg.jobId))];
  const jobs = jobIds.map((jobId) => ranked.filter(({ leg }) => leg.jobId === jobId));
  // With no tests to run here, the project's own tests will want what the job with CI's tests has.
  const standIn = ranked.some(hasTests)
    ? undefined
    : (ranked.find(({ left }) => left.some(({ role }) => role === "test")) ??
      ranked.find(
        ({ installs, tools, left }) =>
          installs.length > 0 || (left.length === 0 && Object.keys(tools).length > 0),
      ));
  const used = ranked.filter((plan) => plan.checks.length > 0 || plan.leg.isSetupOnly || plan === standIn);

  const all = jobs.flat().flatMap(({ checks }) => checks);
  const withServices = used.filter(({ services }) => Object.keys(services).length > 0);
  const env = chooseShared(
    all,
    withServices.flatMap(({ checks, leg }): Command[] => [
      ...checks.filter(({ role }) => role === "test"),
      ...(checks.length > 0 ? checks : leg.steps.map((step) => ({ ...step, parts: [] }))),
    ]),
  );
  const left = [...unread];
  const write = <Each extends Install | Plan["checks"][number]>(commands: Each[], isInstall: boolean) => {
    const written = commands.map((each) => ({
      ...each,
      text: render(each, listInline(each, env, isInstall)),
    }));
    const getRank = (each: Each) => ("role" in each ? ROLES.indexOf(each.isExtra ? "other" : each.role) : 0);
    const fitting = written.filter(({ text }) => text.length <= MAX_COMMAND_LENGTH && !text.includes("\0"));
    const kept = new Set(fitting.toSorted((a, b) => getRank(a) - getRank(b)).slice(0, MAX_COMMANDS));
    for (const each of written.filter((one) => !kept.has(one)))
      left.push({
        step: each.label,
        reason:
          each.text.length <= MAX_COMMAND_LENGTH
            ? `Coppice runs at most ${MAX_COMMANDS} commands`
            : "it is too long",
      });
    return written.filter((each) => kept.has(each));
  };
  const [installs, checks] = [write(chooseInstalls(used), true), write(all, false)];
  const runsTests = checks.some(({ role }) => role === "test");
  const isElsewhere = checks.length === 0 && unread.some(({ reason }) => reason === REASONS.remote);
  const tests = await judgeTests((!runsTests && context.standIns?.tests) || [], plans, judge);
  const usual = await keepHarmless((isElsewhere && context.standIns?.checks) || [], judge);
  return {
    setup: [...(used.some(needsVenv) ? [VENV.create] : []), ...installs.map(({ text }) => text)],
    verify: [...new Set(checks.map(({ text }) => text)), ...usual],
    hasTests: runsTests,
    barred: tests.barred,
    env,
    tools: chooseTools(
      used,
      [...installs, ...checks].flatMap(({ tools }) => tools),
    ),
    services: used.reduce<Services>((found, { services }) => ({ ...services, ...found }), {}),
    leftToCi: listLeft(jobs, [...left, ...tests.left], tests.run),
  };
}
