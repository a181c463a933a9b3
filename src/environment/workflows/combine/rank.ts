// One checkout has one version of each tool, so the legs of all jobs are put in one order of preference.
import semver from "semver";
import { SERVICE_NAMES, TOOL_NAMES, type Tools } from "../../../config/schema/environment.ts";
import { UNSTABLE } from "../judge/actions.ts";
import type { Plan, WorkflowContext } from "../model.ts";

/** Values of a matrix that ask for more than a plain build does. */
const SPECIAL =
  /valgrind|sanitiz|\b[atm]san|ubsan|clang|musl|i[36]86|x86$|wasm|experimental|minim|lowest|oldest/i;
/** A leg that reads one of these has the project's own version. */
const VERSION_FILE = /\.(nvmrc|\w+-versions?)$/;
const ALIASES = new Map([
  ["latest", 2e12],
  ["lts", 1e12],
]);

export const findUnstable = ({ tools }: Plan) =>
  Object.entries(tools).find(([, version]) => UNSTABLE.test(version));

export const hasTests = ({ checks }: Plan) => checks.some(({ role }) => role === "test");

export const listVersions = ({ tools, services }: Plan) => [
  ...TOOL_NAMES.map((name) => tools[name]),
  ...SERVICE_NAMES.map((name) => services[name]?.version),
];

function toNumber(version: string | undefined): number {
  const lowest = version && semver.validRange(version) ? semver.minVersion(version) : undefined;
  return lowest ? lowest.major * 1e8 + lowest.minor * 1e4 + lowest.patch : (ALIASES.get(version ?? "") ?? 0);
}

/** A range such as `>=18` names no version to prefer, so it fits every leg that it allows. */
function countFits({ tools }: Plan, wanted: Tools): number {
  return TOOL_NAMES.filter((name) => {
    const [has, wants] = [tools[name], wanted[name]];
    if (!has || !wants || has === "*") return false;
    return (
      has === wants ||
      Boolean(semver.validRange(has) && semver.validRange(wants) && semver.intersects(has, wants))
    );
  }).length;
}

/** The best first. Plans that are as good as each other keep their order. */
export function rankPlans(plans: Plan[], context: WorkflowContext): Plan[] {
  const scored = plans.map((plan) => ({
    plan,
    score: [
      Number(!plan.leg.isSetupOnly),
      Number(!findUnstable(plan)),
      Number(hasTests(plan)),
      Number(plan.checks.length > 0),
      // With no tests, a job with a database is the one whose versions the project's own tests need.
      Number(!hasTests(plan) && Object.keys(plan.services).length > 0),
      Number(!plan.leg.isFiltered),
      countFits(plan, context.tools),
      countFits(plan, context.preferred),
      Number(plan.leg.values.some((value) => VERSION_FILE.test(value))),
      ...listVersions(plan).map(toNumber),
      -plan.leg.values.filter((value) => SPECIAL.test(value)).length,
    ],
  }));
  const compare = (a: number[], b: number[]) =>
    b.map((value, index) => value - (a[index] ?? 0)).find(Boolean) ?? 0;
  return scored.toSorted((a, b) => compare(a.score, b.score)).map(({ plan }) => plan);
}
