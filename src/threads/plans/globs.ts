// Globs of `*`, `**`, `?` and `{a,b}`. Brackets and parentheses are literal, since routers put them in file names.
// No library tells whether two globs can match one path, and matching must agree with that, so both are here.

const ANY_FOLDERS = "**";

/** One step of a pattern: `many` stands for any number of items. */
interface Step<Item> {
  many: boolean;
  item: Item;
}

/** A character, or any. */
type Name = Step<string | undefined>[];
type Pattern = Step<Name>[];

const ANY_NAME: Name = [{ many: true, item: undefined }];

/** Whether some sequence fits both. */
function meet<Item>(one: Step<Item>[], other: Step<Item>[], agree: (a: Item, b: Item) => boolean): boolean {
  const seen = new Set<number>();
  const open: [number, number][] = [[0, 0]];
  for (const [i, j] of open) {
    if (seen.has(i * (other.length + 1) + j)) continue;
    seen.add(i * (other.length + 1) + j);
    const [a, b] = [one[i], other[j]];
    if (!a && !b) return true;
    if (a?.many) open.push([i + 1, j]);
    if (b?.many) open.push([i, j + 1]);
    if (a && b && agree(a.item, b.item)) open.push([a.many ? i : i + 1, b.many ? j : j + 1]);
  }
  return false;
}

const namesMeet = (one: Name, other: Name) =>
  meet(one, other, (a, b) => a === undefined || b === undefined || a === b);

function withoutBraces(glob: string): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(glob) ?? [];
  return choices === undefined
    ? [glob]
    : choices.split(",").flatMap((choice) => withoutBraces(`${before}${choice}${after}`));
}

/** A name with no wildcard and no extension may be a folder, and then stands for all that is in it. */
function patternsOf(glob: string): Pattern[] {
  return withoutBraces(glob).map((plain) => {
    const names = plain.split("/").filter((name) => name !== "" && name !== ".");
    const last = names.at(-1) ?? "";
    if (last === ANY_FOLDERS) names.push("*");
    else if (plain.endsWith("/")) names.push(ANY_FOLDERS, "*");
    else if (!/[*?]|.\./.test(last)) names.push(ANY_FOLDERS);
    return names.map((name) =>
      name === ANY_FOLDERS
        ? { many: true, item: ANY_NAME }
        : {
            many: false,
            item: Array.from(name, (sign) => ({
              many: sign === "*",
              item: "*?".includes(sign) ? undefined : sign,
            })),
          },
    );
  });
}

export interface Glob {
  text: string;
  patterns: Pattern[];
  /** What all of its paths begin with. */
  stem: string;
}

export function globOf(text: string): Glob {
  const names = text.replace(/[*?{].*/s, "").split("/");
  const stem = names.slice(0, -1).filter((name) => name !== "" && name !== ".");
  return { text, patterns: patternsOf(text), stem: stem.join("/") };
}

export function overlap(one: Glob, other: Glob): boolean {
  if (!one.stem.startsWith(other.stem) && !other.stem.startsWith(one.stem)) return false;
  return one.patterns.some((a) => other.patterns.some((b) => meet(a, b, namesMeet)));
}

export function matcherOf(globs: string[]): (path: string) => boolean {
  const patterns = globs.flatMap(patternsOf);
  return (path) => {
    const names = path
      .split("/")
      .map((name) => ({ many: false, item: Array.from(name, (item) => ({ many: false, item })) }));
    return patterns.some((pattern) => meet(pattern, names, namesMeet));
  };
}

/** As git reads an ignore file: a pattern with no slash counts at any depth, and each may be a folder. */
export const matcherAnywhere = (globs: string[]) =>
  matcherOf(
    globs.map((glob) => (/\/./.test(glob) ? glob : `**/${glob}`)).flatMap((glob) => [glob, `${glob}/`]),
  );
