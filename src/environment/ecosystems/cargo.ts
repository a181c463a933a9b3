import type { Ecosystem } from "../project.ts";

export const cargo: Ecosystem = async (top) => {
  if (!top.has("Cargo.toml")) return undefined;
  return {
    tool: "cargo",
    setup: top.has("Cargo.lock") ? "cargo fetch --locked" : "cargo fetch",
    verify: ["cargo test --workspace"],
  };
};
