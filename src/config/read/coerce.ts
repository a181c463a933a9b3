import { z } from "zod";
import type { Mistake } from "./explain.ts";
import { unwrapOptions, schemaAt } from "./schema-paths.ts";
import { spelledNumber } from "../schema/builders.ts";
import { normalizeCommand, shellCommand } from "../schema/shell.ts";

type Schema = z.core.$ZodType;

export const BOOLEAN_WORDS = new Map([
  ...["true", "yes", "on"].map((word) => [word, true] as const),
  ...["false", "no", "off"].map((word) => [word, false] as const),
]);
export const NUMERAL = /^[+-]?(\d+|\d*\.\d+)$/;
export const GROUPED_NUMERAL = /^[1-9]\d{0,2}([,_ ]\d{3})+$/;

/**
 * Converts values to the types that the schema expects, such as "4" to 4, where only one meaning is possible. The rest
 * is left for the schema to refuse. `isCommentedOut` tells whether a key has only comments under it, and
 * `getSpelling` gives a number as it was typed.
 */
export function coerce(
  root: Schema,
  written: unknown,
  isCommentedOut: (path: PropertyKey[]) => boolean,
  getSpelling: (path: PropertyKey[]) => unknown,
): { data: unknown; mistakes: Mistake[] } {
  const mistakes: Mistake[] = [];

  function coerceValue(schema: Schema | undefined, value: unknown, path: PropertyKey[]): unknown {
    if (!schema) return value;
    const options = unwrapOptions(schema, value);
    const childSchema = (step: PropertyKey) => options.map((option) => schemaAt(option, step)).find(Boolean);
    if (typeof value === "number" && options.includes(spelledNumber)) return getSpelling(path);
    if (typeof value === "string") {
      if (!options.includes(shellCommand)) return coerceText(options, value);
      const command = normalizeCommand(value);
      if ("value" in command) return command.value;
      mistakes.push({ path, problem: command.problem });
    }
    if (Array.isArray(value))
      return value.map((item, index) => coerceValue(childSchema(index), item, [...path, index]));
    if (typeof value !== "object" || value === null) return value;
    const kept = Object.entries(value).filter(
      ([key, inner]) => inner !== null || !canOmit(childSchema(key), [...path, key]),
    );
    return Object.fromEntries(
      kept.map(([key, inner]) => [key, coerceValue(childSchema(key), inner, [...path, key])]),
    );
  }

  /** Whether a key with no value can be treated as absent. */
  function canOmit(schema: Schema | undefined, path: PropertyKey[]): boolean {
    const absent = schema && z.safeParse(schema, undefined);
    if (!schema || !absent?.success) return false;
    if (Array.isArray(absent.data) && absent.data.length > 0) {
      const problem =
        "has no items, which could mean none or the default ones. Write `[]`, or remove the key.";
      mistakes.push({ path, problem });
      return true;
    }
    return unwrapOptions(schema, undefined).every(isContainer) || isCommentedOut(path);
  }

  return { data: coerceValue(root, written, []), mistakes };
}

function isContainer(schema: Schema): boolean {
  return schema instanceof z.ZodObject || schema instanceof z.ZodRecord || schema instanceof z.ZodArray;
}

function coerceText(options: Schema[], text: string): unknown {
  if (options.some((option) => option instanceof z.ZodString)) return text;
  const word = text.normalize("NFKC").trim().toLowerCase();
  if (options.some((option) => option instanceof z.ZodBoolean)) return BOOLEAN_WORDS.get(word) ?? text;
  const number = options.find((option) => option instanceof z.ZodNumber);
  if (!number) return text;
  if (NUMERAL.test(word)) return Number(word);
  // Only in a whole number is a comma sure to separate thousands.
  const isGrouped = number.format === "safeint" && GROUPED_NUMERAL.test(word);
  return isGrouped ? Number(word.replaceAll(/\D/g, "")) : text;
}
