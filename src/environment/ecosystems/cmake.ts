import type { Ecosystem } from "../project.ts";

/** Not `build`, in which some projects keep scripts. */
const BUILD_FOLDER = "cmake-build";

const HAS_TESTS = /^[ \t]*(enable_testing[ \t]*\(|include[ \t]*\([ \t]*CTest\b)/im;
/** An option that is off unless it is asked for. */
const OPTION = /^[ \t]*option[ \t]*\(\s*(\w{1,100})\s+"[^"]{0,500}"\s*(?:(?:OFF|FALSE|NO|0)\s*)?\)/gim;
const BUILDS_TESTS =
  /(^|_)(BUILD|ENABLE|WITH)_?(UNIT_?)?TEST(S|ING)?$|^(?!NO_|SKIP_|DISABLE_)[A-Z\d]+_TESTS?$/i;

export const cmake: Ecosystem = async (root, files) => {
  if (!root.has("CMakeLists.txt")) return undefined;
  const text = (await files.read("CMakeLists.txt")) ?? "";
  const options = [...text.matchAll(OPTION)]
    .flatMap(([, name = ""]) => (BUILDS_TESTS.test(name) ? ` -D${name}=ON` : []))
    .slice(0, 10);
  // One command, so that the tests never run on the programs of an earlier build.
  const steps = [
    `cmake -S . -B ${BUILD_FOLDER}${options.join("")}`,
    `cmake --build ${BUILD_FOLDER} --parallel 4`,
    `ctest --test-dir ${BUILD_FOLDER} --output-on-failure --no-tests=error`,
  ];
  return {
    tools: ["cmake", "make"],
    verify: HAS_TESTS.test(text) ? [steps.join(" && ")] : [],
    covers: () => true,
  };
};
