import type { Ecosystem } from "../project.ts";

const BUILD_FILE = /^(build|settings)\.gradle(\.kts)?$/;

/** Not `./gradlew`, which downloads from a host that the sandbox refuses. Gradle is provided in the wrapper's version. */
export const gradle: Ecosystem = async (root) => {
  if (![...root].some((name) => BUILD_FILE.test(name))) return undefined;
  return {
    tools: ["java", "gradle"],
    // Gradle has no task that only downloads. Code that does not compile is for the checks to report.
    setup: "gradle --no-daemon --quiet --continue testClasses || true",
    // Tests that Gradle finds up to date write no new report.
    verify: ["gradle --no-daemon --continue cleanTest test"],
    covers: () => true,
  };
};
