import { existsSync, realpathSync } from "node:fs";
import { fileURLToPath } from "node:url";

const folder = fileURLToPath(new URL("../../tools/toolchains/conda", import.meta.url));
if (!existsSync(`${folder}/bin/go`))
  throw new Error("Go, Rust and uv are missing. Run script/bootstrap --all-test-tools.");

/** It holds uv, Go and Rust. */
export const CONDA = realpathSync(folder);
