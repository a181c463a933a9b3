import type { Ecosystem } from "../project.ts";

export const go: Ecosystem = async (top) => {
  if (!top.has("go.mod") && !top.has("go.work")) return undefined;
  return {
    tool: "go",
    setup: top.has("vendor") ? undefined : "go mod download",
    // `./...` stops at the edge of a module.
    verify: [top.has("go.work") ? "go test $(go list -m -f '{{.Dir}}/...')" : "go test ./..."],
  };
};
