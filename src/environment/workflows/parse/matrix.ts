import { isDeepStrictEqual } from "node:util";
import { UnreadableError } from "../budget.ts";
import { isTable, Open, type Table } from "./expressions.ts";
import { isKnown } from "../unknown.ts";

/** GitHub runs at most 256 legs. It counts them after `exclude`. */
const MAX_LEGS = 256;
const MAX_COMBINATIONS = 4 * MAX_LEGS;
const TOO_LARGE = "its matrix is too large";

const listTables = (value: unknown) => (Array.isArray(value) ? value.filter(isTable) : []);

/** An entry of `exclude` need only name a part of a leg. */
const fits = (part: unknown, whole: unknown): boolean =>
  isTable(part) && isTable(whole)
    ? Object.entries(part).every(([key, value]) => fits(value, whole[key]))
    : isDeepStrictEqual(part, whole) || (typeof part !== "object" && JSON.stringify(part) === whole);

/** The `matrix` context of each leg. What another job computes stays unknown. */
export function listCombinations(matrix: unknown): (Table | Open)[] {
  if (!isTable(matrix)) return [typeof matrix === "string" ? new Open() : {}];
  const { include, exclude, ...axes } = matrix;
  if (listTables(include).length + listTables(exclude).length > MAX_LEGS)
    throw new UnreadableError(TOO_LARGE);
  let product: Table[] = Object.keys(axes).length > 0 ? [{}] : [];
  for (const [key, written] of Object.entries(axes)) {
    const values: unknown[] = Array.isArray(written) ? written : [written];
    if (product.length * values.length > MAX_COMBINATIONS) throw new UnreadableError(TOO_LARGE);
    product = product.flatMap((leg) => values.map((value) => ({ ...leg, [key]: value })));
  }
  let legs = product.filter((leg) => !listTables(exclude).some((entry) => fits(entry, leg)));
  const added: Table[] = [];
  for (const entry of listTables(include)) {
    const extendsLeg = (leg: Table) =>
      Object.entries(entry).every(([key, value]) => !Object.hasOwn(axes, key) || fits(value, leg[key]));
    if (legs.some(extendsLeg)) legs = legs.map((leg) => (extendsLeg(leg) ? { ...leg, ...entry } : leg));
    else added.push(entry);
  }
  const all = [...legs, ...added];
  if (all.length > MAX_LEGS) throw new UnreadableError(TOO_LARGE);
  if (typeof include === "string" && !isKnown(include))
    return (all.length > 0 ? all : [{}]).map((leg) => new Open(leg));
  return all.length > 0 || product.length > 0 ? all : [{}];
}

/** The values as GitHub shows them in a job's name. */
export function listValues(value: unknown): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(listValues);
  return typeof value === "string" || typeof value === "number" || typeof value === "boolean"
    ? [String(value)]
    : [];
}
