import type { z } from "zod";
import { MAX_MISTAKES } from "./limits.ts";
import { keysAt, valueAt } from "./schema-paths.ts";
import { OTHER_NAMES } from "../schema/environment.ts";
import { nearest } from "../../text/nearest.ts";

type Issue = z.core.$ZodIssue;

export interface Mistake {
  path: PropertyKey[];
  /** Continues a sentence that starts with the path. */
  problem: string;
}

/** Marks an issue whose schema has no message. A schema's own message completes "must be …". */
export const NO_MESSAGE = "valid";
export const UNKNOWN_KEY = "is not a known key.";

const TYPES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "`true` or `false`",
  array: "a list",
  tuple: "a list",
  object: "a set of `key: value` lines",
  record: "a set of `key: value` lines",
};

/** Puts zod's issues into plain words. It repeats no text value, since one may be a secret. */
export function explain(schema: z.ZodType, data: unknown, issues: readonly Issue[]): Mistake[] {
  // One more than the limit tells the caller that there are more.
  return issues.slice(0, MAX_MISTAKES + 1).flatMap((issue): Mistake[] => {
    const { path } = issue;
    if (issue.code === "unrecognized_keys") {
      const known = keysAt(schema, data, path);
      return issue.keys
        .slice(0, MAX_MISTAKES + 1)
        .map((key) => ({ path: [...path, key], problem: explainUnknownKey(key, known) }));
    }
    if (issue.code === "invalid_key") {
      return [{ path, problem: `is not a valid name.${suggestKeyFormat(issue.issues)}` }];
    }
    if (issue.code === "invalid_union") {
      // The option of the right type is the one that the writer meant.
      const sameType = issue.errors.filter((option) => !option.some(isWrongKind));
      const [closest] = sameType.toSorted((a, b) => a.length - b.length);
      if (closest) {
        const inner = closest.map((each) => ({ ...each, path: [...path, ...each.path] }));
        return explain(schema, data, inner);
      }
    }
    const value = valueAt(data, path);
    const isScalarValue =
      path.length > 0 && issue.code === "invalid_type" && /string|number|boolean/.test(typeof value);
    const keys = isScalarValue ? keysAt(schema, data, path) : [];
    const hint = keys.length > 0 ? ` Say which key the value is for: ${either(keys.map(show))}.` : "";
    return [{ path, problem: explainWrongValue(issue, value) + hint }];
  });
}

export function formatPath(path: PropertyKey[]): string {
  if (path.length === 0) return "The file";
  const steps = path.map((step) =>
    typeof step === "number" ? `[${step}]` : `.${String(step).slice(0, 60)}`,
  );
  const shown = steps.join("").replace(/^\./, "");
  return `\`${shown.replace(/[\p{C}`]/gu, "?")}\``;
}

function explainUnknownKey(key: string, known: string[]): string {
  if (/^\d+$/.test(key))
    return `${UNKNOWN_KEY} Between braces a comma ends a value, so write numbers without one.`;
  const guess = known.find((name) => name === OTHER_NAMES.get(key.toLowerCase())) ?? nearest(key, known);
  if (guess !== undefined) return `${UNKNOWN_KEY} Did you mean \`${guess}\`?`;
  return `${UNKNOWN_KEY} ${known.length > 0 ? `Use ${either(known.map(show))}.` : "Remove it."}`;
}

function suggestKeyFormat(issues: Issue[]): string {
  const withMessage = issues.find(({ message }) => message !== NO_MESSAGE);
  return withMessage ? ` Use ${withMessage.message}.` : " Use letters, digits and underscores.";
}

function isWrongKind(issue: Issue): boolean {
  if (issue.path.length > 0) return false;
  if (issue.code !== "invalid_union") return issue.code === "invalid_type" || issue.code === "invalid_value";
  return issue.errors.length > 0 && issue.errors.every((option) => option.some(isWrongKind));
}

function explainWrongValue(issue: Issue, value: unknown): string {
  const expected = describeExpected(issue);
  if (value === undefined) return `is missing. Set it to ${expected}.`;
  if (value === null) return `has no value. Set it to ${expected}, or remove it.`;
  if (typeof value === "string") {
    const guess = nearest(value, getChoices(issue).map(String));
    if (guess !== undefined) return `must be ${expected}. Did you mean \`${guess}\`?`;
    if (issue.code !== "invalid_type") return `must be ${expected}.`;
    const hint = issue.expected === "array" ? " Write it in brackets, as `[a, b]`." : "";
    return `must be ${expected}, not text.${hint}`;
  }
  const mistyped = issue.code === "invalid_type" || issue.code === "invalid_union";
  if (typeof value === "object") {
    const kind = Array.isArray(value) ? TYPES.array : TYPES.object;
    return mistyped ? `must be ${expected}, not ${kind}.` : `must be ${expected}.`;
  }
  const hint = mistyped && expected.startsWith("text") ? " If you mean it as text, put it in quotes." : "";
  return `must be ${expected}, not ${show(value)}.${hint}`;
}

function describeExpected(issue: Issue): string {
  if (issue.message !== NO_MESSAGE) return issue.message;
  switch (issue.code) {
    case "invalid_type":
      return TYPES[issue.expected] ?? issue.expected;
    case "invalid_value":
      return either(issue.values.map(show));
    case "invalid_union":
      return either(
        issue.errors.length > 0 ? issue.errors.flat().map(describeExpected) : getChoices(issue).map(show),
      );
    case "too_small":
      return describeLimit(issue.origin, issue.inclusive ? "at least" : "more than", issue.minimum);
    case "too_big":
      return describeLimit(issue.origin, issue.inclusive ? "at most" : "less than", issue.maximum);
    case "invalid_format":
      return issue.pattern ? `text that matches \`${issue.pattern}\`` : `a valid ${issue.format}`;
    default:
      return NO_MESSAGE;
  }
}

function getChoices(issue: Issue): readonly unknown[] {
  if (issue.code === "invalid_value") return issue.values;
  if (issue.code !== "invalid_union") return [];
  return ("options" in issue ? issue.options : undefined) ?? issue.errors.flat().flatMap(getChoices);
}

function describeLimit(origin: string, relation: string, limit: number | bigint): string {
  const plural = limit === 1 ? "" : "s";
  if (origin === "string") return `text of ${relation} ${limit} character${plural}`;
  if (origin === "array") return `a list of ${relation} ${limit} item${plural}`;
  return `${relation} ${limit}`;
}

const show = (value: unknown) => `\`${String(value)}\``;

function either(words: string[]): string {
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(new Set(words));
}
