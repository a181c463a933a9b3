import type { Ecosystem } from "../project.ts";

export const go: Ecosystem = async (root) => {
  if (!root.has("go.mod") && !root.has("go.work")) return undefined;
  return {
    tools: ["go"],
    setup: root.has("vendor") ? undefined : "go mod download",
    // `./...` stops at the edge of a module.
    verify: [root.has("go.work") ? "go test $(go list -m -f '{{.Dir}}/...')" : "go test ./..."],
    covers: () => root.has("go.work"),
  };
};
