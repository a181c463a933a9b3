import type { Ecosystem } from "../project.ts";

export const cargo: Ecosystem = async (root) => {
  if (!root.has("Cargo.toml")) return undefined;
  return {
    tool: "rust",
    setup: root.has("Cargo.lock") ? "cargo fetch --locked" : "cargo fetch",
    verify: ["cargo test --workspace"],
  };
};
