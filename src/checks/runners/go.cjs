// Runs `go test` with -json. This file decides what is run, and go-events.cjs reads the results.
const paths = require("node:path");
const { GoEvents } = require("./go-events.cjs");
const { append, fromRoot, options, readSource } = require("./report.cjs");
const { env, run, wrap } = require("./wrap.cjs");

/** @typedef {import("./go-events.cjs").Package} Package */
/** @typedef {{name: string, value?: string, words: string[]}} Argument A package has no name. */

const TAKES_VALUE = new RegExp(
  "^(C|o|p|exec|vet|run|skip|list|count|cpu|parallel|shuffle|timeout|outputdir|tags|mod|modfile|overlay|pgo|pkgdir|" +
    "toolexec|compiler|buildmode|installsuffix|covermode|coverpkg|(asm|gc|gccgo|ld)flags|(bench|fuzz)(time)?|" +
    "fuzzminimizetime|trace|(block|cover|cpu|mem|mutex)profile(rate|fraction)?)$",
);
/** With these, it does something else than to run tests, and its output is the point. */
const OTHER_PURPOSE = /^(c|n|h|help|list|bench|fuzz)$/;
const CHOOSES_FILES = /^(C|tags|mod|modfile|overlay|race|msan|asan)$/;
const LIST_FORMAT = '{{.ImportPath}}\t{{.Dir}}\t{{join .TestGoFiles "/"}}/{{join .XTestGoFiles "/"}}';
/** Linux allows 128 KB for one argument. */
const MAX_PATTERN_LENGTH = 50_000;

/** Splits the arguments into those for `go` and those for the tests. @param {string[]} args */
function parse(args) {
  const rest = [...args];
  /** @type {Argument[]} */
  const own = [];
  for (let word = rest[0]; word !== undefined && !/^--?(args)?$/.test(word); word = rest[0]) {
    const [, name = "", value] = /^--?(?:test\.)?([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    const words = rest.splice(0, value === undefined && TAKES_VALUE.test(name) ? 2 : 1);
    // The packages stand together. A later word is the value of a flag that the tests define.
    const isLate = !name && own.some((each) => !each.name) && own.at(-1)?.name;
    own.push({ name: isLate ? "?" : name, value: value ?? words[1], words });
  }
  return { own, rest };
}

/** @param {Argument[]} args */
const toWords = (args) => args.flatMap(({ words }) => words);

/** @param {Argument[]} own */
async function listPackages(own) {
  /** @type {Map<string, Package>} */
  const packages = new Map();
  const flags = toWords(own.filter(({ name }) => CHOOSES_FILES.test(name)));
  const patterns = toWords(own.filter(({ name }) => !name));
  const command = ["go", "list", ...flags, "-e", "-find", "-f", LIST_FORMAT, ...patterns];
  /** @param {string} line */
  const add = (line) => {
    const [path = "", folder = "", names = ""] = line.replace(/\n$/, "").split("\t");
    const files = names.split("/").flatMap((name) => (name ? paths.join(folder, name) : []));
    packages.set(path, { files, tests: new Map(files.flatMap(findTests)) });
  };
  if ((await run(command, add, "ignore")) !== 0) throw new Error("The packages cannot be listed.");
  return packages;
}

/** @param {string} file @returns {[string, {file: string, line: number}][]} */
function findTests(file) {
  // Comments and raw strings may hold what looks like a test. Their lines are kept.
  const code = readSource(file).replaceAll(
    /\/\/.*|\/\*[^]*?\*\/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/g,
    (text) => text.replaceAll(/[^\n]+/g, ""),
  );
  return code.split("\n").flatMap((text, index) => {
    const name = /^\s*func\s+((?:Test|Example|Fuzz)[\p{L}\p{N}_]*)\s*\(/u.exec(text)?.[1];
    return name ? [[name, { file, line: index + 1 }]] : [];
  });
}

/**
 * The arguments for a run of the wanted tests, or nothing if none of them is here.
 * @param {Argument[]} own
 * @param {Map<string, Package>} packages
 * @param {import("../verdict.ts").Test[]} only
 * @param {(name: string) => Argument | undefined} findFlag
 * @returns {Argument[] | undefined}
 */
function narrow(own, packages, only, findFlag) {
  const files = new Set(only.map(({ file }) => file));
  const keys = new Set(only.map(({ file, name }) => `${file}\n${name.split("/")[0]}`));
  const chosen = [...packages].filter(([, each]) => each.files.some((file) => files.has(fromRoot(file))));
  if (chosen.length === 0) return undefined;
  const declared = chosen.flatMap(([, { tests }]) => [...tests]);
  const wanted = new Set(
    declared
      .filter(([name, { file }]) => keys.has(`${fromRoot(file)}\n${name}`) || keys.has(`${fromRoot(file)}\n`))
      .map(([name]) => name),
  );
  const others = declared.map(([name]) => name).filter((name) => !wanted.has(name));
  // A second -run would replace the command's own, and so run tests that it leaves out.
  const skipped = findFlag("skip")?.value;
  const [name, value] = findFlag("run")
    ? ["skip", `${skipped ? `${skipped}|` : ""}^(${others.join("|")})$`]
    : ["run", `^(${[...wanted].join("|")})$`];
  let args = setFlag(own, "count", "1");
  if (value.length < MAX_PATTERN_LENGTH) args = setFlag(args, name, value);
  if (chosen.length === packages.size) return args;
  const first = args.findIndex((each) => !each.name);
  const words = chosen.map(([path]) => path);
  return args.flatMap((each, index) => (index === first ? { name: "", words } : each.name ? each : []));
}

/** It goes first, where no flag of the tests can take it for a value. @param {Argument[]} own @param {string} name @param {string} value */
function setFlag(own, name, value) {
  const others = own.filter((each) => each.name !== name);
  return others.toSpliced(others[0]?.name === "C" ? 1 : 0, 0, { name, value, words: [`-${name}=${value}`] });
}

void wrap("go", async (args) => {
  const { own: given, rest } = parse(args.toSpliced(args[0] === "-C" ? 2 : args.indexOf("test"), 1));
  const flags = [...parse(env.GOFLAGS?.split(/\s+/).filter(Boolean) ?? []).own, ...given];
  /** @param {string} name */
  const findFlag = (name) => flags.findLast((each) => each.name === name);
  /** @param {string} name */
  const isOn = (name) => !/^(false|0)$/.test((findFlag(name) ?? { value: "false" }).value ?? "");
  if (flags.some(({ name }) => OTHER_PURPOSE.test(name))) return undefined;

  append({ runner: "go" });
  const packages = await listPackages(given);
  let own = options.only ? narrow(given, packages, options.only, findFlag) : given;
  if (!own) return async () => 0;
  if (options.keepGoing && isOn("failfast")) own = setFlag(own, "failfast", "false");
  // With -v, Go does not mark its own lines, and misses the result of a test whose output does not end its line.
  own = own.filter(({ name }) => name !== "v");
  const command = ["go", "test", ...toWords(setFlag(own, "json", "true")), ...rest];

  return async () => {
    const events = new GoEvents(packages, isOn("json") ? "json" : isOn("v") ? "verbose" : "brief");
    const code = await run(command, (line) => events.read(line));
    events.end(code);
    return options.keepGoing && code === 1 && events.explainsFailure ? 0 : code;
  };
});
