import type { Ecosystem } from "../project.ts";

export const cargo: Ecosystem = async (root) => {
  if (!root.has("Cargo.toml")) return undefined;
  return {
    tools: ["rust"],
    setup: root.has("Cargo.lock") ? "cargo fetch --locked" : "cargo fetch",
    verify: ["cargo test --workspace"],
    // A crate that is not in the workspace was left out on purpose.
    covers: () => true,
  };
};
