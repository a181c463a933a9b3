import { join } from "node:path";
import { expect, test } from "vitest";
import { folder, sandboxWith, shell } from "../sandbox/fixtures.js";

test("pip's variables outrank its settings for `install`, and those the global ones", async () => {
  const settings = `[global]
index-url = http://global.test/simple
extra-index-url = http://global.test/extra
trusted-host = global.test
[install]
index_url = http://install.test/simple
extra-index-url = http://install.test/extra
`;
  const host = {
    PIP_CONFIG_FILE: join(folder({ "pip.conf": settings }), "pip.conf"),
    PIP_EXTRA_INDEX_URL: "http://one.test/ http://two.test/",
  };
  const sandbox = await sandboxWith({}, { ...host, PATH: "/usr/bin" });
  const script = "printenv PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST";
  expect((await sandbox.run(shell(script, { network: true }))).stdout).toBe(
    "http://install.test/simple\nhttp://one.test/ http://two.test/\nglobal.test\n",
  );
});
