// Reads the rules and variables of a Makefile or a justfile, without running either.

export interface Statement {
  kind: "rule" | "variable" | "include" | "other";
  /** The targets or the variable, as written. */
  name: string;
  /** Such as `export +=`. */
  operator: string;
  /** The prerequisites, the variable's value, or the included files. */
  value: string;
  recipe: string[];
  conditions: string[];
}

const ASSIGNMENT = /^((?:(?:export|override) )*)([^\s:=]+?) ?(:{0,3}=|[+?!]=) ?(.*)$/;

/** Each statement holds its conditions. With longer ones, the file is compared as a whole. */
const MAX_CONDITIONS_LENGTH = 1000;

export const splitWords = (text: string) => text.split(/\s+/).filter(Boolean);

export function parseMakefile(text: string): Statement[] {
  const statements: Statement[] = [];
  const conditions: string[] = [];
  let body: Statement | undefined;
  const add = (kind: Statement["kind"], name: string, operator: string, value: string) => {
    const statement: Statement = {
      kind,
      name: name.trim(),
      operator,
      value: value.trim(),
      recipe: [],
      conditions: [...conditions],
    };
    statements.push(statement);
    return statement;
  };
  for (const written of text.replaceAll("\\\n", " ").split("\n")) {
    const spaced = splitWords(written).join(" ");
    const line = spaced.replace(/ ?(?<!\\)#.*/, "");
    if (line === "" || /^@ ?#/.test(spaced)) continue;
    const assignment = ASSIGNMENT.exec(line);
    if (body?.operator === "define") {
      if (line === "endef") body = undefined;
      else body.value += `${spaced}\n`;
    } else if (body && written.startsWith("\t")) body.recipe.push(spaced);
    else if (/^(ifn?(eq|def)|else|endif)\b/.test(line)) {
      const outer = line.startsWith("if") ? "" : conditions.pop();
      if (line !== "endif") conditions.push(`${outer} ${line}`);
      if (conditions.join().length > MAX_CONDITIONS_LENGTH) return [add("other", "", "", text)];
    } else if (line.startsWith("define ")) body = add("variable", splitWords(line)[1] ?? "", "define", "");
    else if (/^[-s]?include /.test(line)) add("include", "", "", line.replace(/^\S+/, ""));
    else if (assignment) {
      const [, prefix = "", name = "", operator = "", value = ""] = assignment;
      add("variable", name, prefix + operator, value);
      body = undefined;
    } else {
      const [, targets, needs = "", command] =
        /^((?:\$\([^)]*\)|[^:$]|\$(?!\())+)::?([^;]*)(?:;(.*))?$/.exec(line) ?? [];
      if (targets) body = add("rule", targets, "", needs);
      else if (!/^\$\((info|warning|error) /.test(line)) add("other", "", "", line);
      if (command) body?.recipe.push(command.trim());
    }
    // A condition inside a recipe belongs to the lines that it guards.
    if (body?.kind === "rule" && written.startsWith("\t") && conditions.join() !== body.conditions.join())
      body.recipe.push(`# ${conditions.join()}`);
  }
  return statements;
}

/** A justfile has the same parts, in another syntax. */
export const parseJustfile = (text: string) =>
  parseMakefile(
    text
      .replaceAll(/^ +(?=\S)/gm, "\t")
      .replaceAll(/\{\{ *([\w-]+) *\}\}/g, "$($1)")
      .replaceAll(/^\[.*/gm, "")
      .replaceAll(/^set (.*)/gm, "MAKEFLAGS += $1")
      .replaceAll(/^alias (\S+) *:=/gm, "$1:")
      .replaceAll(/^import\?? ['"](.*)['"]/gm, "include $1")
      .replaceAll(/^@?([\w-]+) ([^:\n]+):(?!=)/gm, "$1: $2 ")
      .replaceAll(/^@/gm, "")
      .replaceAll(/(?<=:=) *["'](.*)["']$/gm, " $1"),
  );

/** What only make could compute becomes `*`. */
export function expand(text: string, variables: Map<string, string>, outer: string[] = []): string {
  const replaced = text.replaceAll(
    /\$[({](?:call )?([\w.-]+)(?:,[^()]*)?[)}]|\$\$/g,
    (match, name?: string) => {
      if (!name) return match;
      return outer.includes(name) || outer.length > 8
        ? ""
        : expand(variables.get(name) ?? "", variables, [...outer, name]);
    },
  );
  return outer.length > 0
    ? replaced
    : replaced.replaceAll(/\$\$|\$\((?:[^()]|\([^()]*\))*\)/g, (match) => (match === "$$" ? "$" : "*"));
}
