import { basename } from "node:path";

/** Stands in for npx's shell. It runs install scripts as usual, and only notes the command that npx would start. */
const NOTE_COMMAND = `#!/bin/sh
unset npm_config_script_shell
[ "$npm_lifecycle_event" = npx ] || exec sh "$@"
printf %s "$2" > "$0.words"
eval "set -- $2"
command -v "$1" > "$0.program" || { echo "npx did not find the program $1." >&2; exit 127; }
`;

/** npm quotes the words of its command for a shell, but not their brackets or braces. So nothing here expands those. */
const INSTALL_AND_START = `
  set -f
  [ -z "$BASH_VERSION" ] || set +B
  worker_path=$1 shell_script=$2 npx=$3
  shift 3
  folder=$(mktemp -d)
  shell=$folder/shell
  printf %s "$shell_script" > "$shell"
  chmod +x "$shell"
  echo '{}' > "$folder/package.json"
  (cd "$folder" && PATH=$worker_path exec "$npx" --script-shell="$shell" "$@" </dev/null)
  # An option such as --help ends npx before it has a command.
  [ -f "$shell.program" ] || exit 0
  program=$(cat "$shell.program")
  eval "set -- $(cat "$shell.words")"
  shift
  rm -r "$folder"
  # The program may start others that were installed with it.
  PATH=$PATH:\${program%/*}
  first_line=$(head -c 255 "$program" | head -n 1 | tr -d '\\0\\r')
  case $first_line in
    '#!'*/env*' node' | '#!'*/env*' node '*)
      exec "$(PATH=$worker_path; command -v node)" \${first_line#* node} "$program" "$@"
  esac
  exec "$program" "$@"
`;

/** npm 12 runs no install script, and takes nothing from git or a URL, unless it is told to. npm 10 ignores these. */
export const ALLOW_ALL_INSTALLS = [
  "--dangerously-allow-all-scripts=true",
  "--allow-git=all",
  "--allow-remote=all",
];

/** Not with `--call`, which runs a line of shell and no one program. Options after the program's name are its own. */
export function isNpx([name = "", ...args]: string[]): boolean {
  const program = args.findIndex(
    (arg, index) => !arg.startsWith("-") && !/^(-p|--package)$/.test(args[index - 1] ?? ""),
  );
  const options = program < 0 ? args : args.slice(0, program);
  return basename(name) === "npx" && !options.some((arg) => /^(-c|--call)(=|$)/.test(arg));
}

/**
 * A command that does what `npx` does, in two steps. npx installs the package in an empty folder and with
 * the worker's PATH, since in a checkout it would obey the repository's `.npmrc` and prefer its packages. Then the
 * program starts in the checkout, on the worker's Node, with the repository's PATH and none of npm's variables.
 */
export function startThroughNpx(
  [npx = "", ...args]: string[],
  workerPath: string[],
  confined: boolean,
): string[] {
  const options = confined ? ALLOW_ALL_INSTALLS : [];
  return [
    "/bin/sh",
    "-ec",
    INSTALL_AND_START,
    "npx",
    workerPath.join(":"),
    NOTE_COMMAND,
    npx,
    ...options,
    ...args,
  ];
}
