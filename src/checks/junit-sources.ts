import { posix } from "node:path";

/** Not the data and documents that are named after a test. */
const SOURCE = /\.(java|kt|scala|groovy|clj|py|rb|php|cs|fs|swift|dart|exs|erl|lua|[cm]?[jt]sx?|c|cc|cpp)$/;

/** Finds the tracked file that a JUnit report means. Of several, it is the one nearest to the report. */
export class SourceFinder {
  readonly #root: string;
  /** By their names without folder and extension. */
  readonly #paths = new Map<string, string[]>();

  constructor(root: string, tracked: string[]) {
    this.#root = root;
    for (const path of tracked) {
      const { name } = posix.parse(path);
      this.#paths.set(name, this.#paths.get(name) ?? []);
      this.#paths.get(name)?.push(path);
    }
  }

  /** `given` is absolute, or from the folder in which the runner started. */
  findPath(given: string, report: string): string | undefined {
    const isAbsolute = posix.isAbsolute(given);
    const path = isAbsolute ? posix.relative(this.#root, given) : posix.normalize(given);
    const fitting = this.#paths
      .get(posix.parse(path).name)
      ?.filter((each) => each === path || (!isAbsolute && each.endsWith(`/${path}`)));
    return pickNearest(fitting ?? [], report) ?? fitting?.find((each) => each === path);
  }

  /** `rest` is what the name holds beyond the file, such as an inner class. */
  findClass(classname: string, report: string): { file: string; rest: string } | undefined {
    const asPath = this.findPath(classname, report);
    if (asPath && SOURCE.test(asPath)) return { file: asPath, rest: "" };
    const parts = classname.split(/[.$+\\]/);
    for (const isStrict of [true, false])
      for (let count = parts.length; count > 0; count--) {
        const name = parts[count - 1] ?? "";
        const end = `/${parts.slice(0, count).join("/")}`;
        // In Kotlin, C# and PHP, the folders need not be those of the package.
        const fits = (path: string) =>
          isStrict ? `/${path.replace(SOURCE, "")}`.endsWith(end) : /^[A-Z].*(Tests?|Spec|IT)$/.test(name);
        const file = pickNearest(
          this.#paths.get(name)?.filter((path) => SOURCE.test(path) && fits(path)) ?? [],
          report,
        );
        if (file) return { file, rest: parts.slice(count).join(".") };
      }
    return undefined;
  }
}

function pickNearest(paths: string[], report: string): string | undefined {
  const folders = report.split("/");
  const shared = paths.map((path) => path.split("/").findIndex((part, at) => part !== folders[at]));
  const most = shared.reduce((one, other) => Math.max(one, other), -1);
  const nearest = paths.filter((_, at) => shared[at] === most);
  return nearest.length === 1 ? nearest[0] : undefined;
}
