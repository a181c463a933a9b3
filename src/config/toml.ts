/** One `key = value` of a TOML file. `key` begins with its table, and each `[[table]]` has a `section` of its own. */
export interface Entry {
  key: string[];
  section: number;
  /** The strings, numbers and booleans in the value, however they are nested. */
  values: string[];
}

const TOKEN = /#.*|"""[^]*?"""|'''[^]*?'''|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w-]+|[\n=[\]{}]/g;

const isWord = (token: string) => /^["'\w-]/.test(token);
const unquoted = (token: string) => token.replace(/^("""|'''|"|')([^]*)\1$/, "$2");

/** Enough of TOML to look settings up. It rejects nothing: the tool that owns the file does that. */
export function entriesOf(text = ""): Entry[] {
  const entries: Entry[] = [];
  let table: string[] = [];
  let section = 0;
  let line: string[] = [];
  let depth = 0;
  for (const [token] of `${text}\n`.matchAll(TOKEN)) {
    if ("[{".includes(token)) depth++;
    if ("]}".includes(token)) depth--;
    if (token !== "\n") line.push(token);
    if (token !== "\n" || depth > 0) continue;
    const words = (from: number, to?: number) => line.slice(from, to).filter(isWord).map(unquoted);
    const equals = line.indexOf("=");
    if (line[0] === "[") {
      table = words(0);
      section++;
    } else if (equals > 0) {
      entries.push({ key: [...table, ...words(0, equals)], section, values: words(equals) });
    }
    line = [];
  }
  return entries;
}

/** The entries whose key begins so. */
export const under = (entries: Entry[], ...start: string[]) =>
  entries.filter(({ key }) => start.every((step, index) => key[index] === step));
