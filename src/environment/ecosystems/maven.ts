import type { Ecosystem } from "../project.ts";

/** Not `./mvnw`, which downloads from a host that the sandbox refuses. Maven is provided in the wrapper's version. */
export const maven: Ecosystem = async (root) => {
  if (!root.has("pom.xml")) return undefined;
  return {
    tools: ["java", "maven"],
    // This only fills the cache. It fails for some builds that work, and the tests fetch whatever it missed.
    setup: "mvn --batch-mode --quiet --fail-never dependency:go-offline",
    verify: ["mvn --batch-mode test"],
    covers: () => true,
  };
};
