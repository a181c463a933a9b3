import { parse } from "smol-toml";
import { tryOrUndefined } from "../../text/errors.ts";

/** One `key = value` of a TOML file. `key` begins with its table, and each `[[table]]` has a `section` of its own. */
export interface TomlEntry {
  key: string[];
  section: number;
  /** The strings, numbers and booleans in the value. */
  values: string[];
}

const isTable = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);

const listItems = (value: unknown): unknown[] => (Array.isArray(value) ? value.flatMap(listItems) : [value]);

function flatten(value: unknown, key: string[], section: number): TomlEntry[] {
  if (isTable(value)) {
    const inner = Object.entries(value).flatMap(([name, one]) => flatten(one, [...key, name], section));
    return inner.length > 0 ? inner : [{ key, section, values: [] }];
  }
  const items = listItems(value);
  const values = items.filter((item) => !isTable(item)).map(String);
  return [
    ...(values.length > 0 || items.length === 0 ? [{ key, section, values }] : []),
    ...items.flatMap((item, index) => (isTable(item) ? flatten(item, key, index) : [])),
  ];
}

/** An invalid file has no entries. The tool that owns it reports its mistakes. */
export function parseToml(text = ""): TomlEntry[] {
  return tryOrUndefined(() => flatten(parse(text.replace(/^\uFEFF/, "")), [], 0)) ?? [];
}

export const entriesUnder = (entries: TomlEntry[], ...start: string[]) =>
  entries.filter(({ key }) => start.every((step, index) => key[index] === step));
