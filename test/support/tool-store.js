import { fileURLToPath } from "node:url";
import { openToolStore } from "../../src/environment/tools/store.ts";

/** All tests share this store, so that each tool is downloaded once. For `tools.folder` in server.yml. */
export const TOOL_STORE = fileURLToPath(new URL("../tools/store", import.meta.url));

export const openTestStore = (sandbox, settings = {}, hostEnv = process.env) =>
  openToolStore({ folder: TOOL_STORE, install: true, maxBytes: 20 * 2 ** 30, ...settings }, sandbox, hostEnv);
