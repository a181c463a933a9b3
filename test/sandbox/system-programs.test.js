import { createHash } from "node:crypto";
import { chmodSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { copyUnchangedSettings } from "../../src/sandbox/packaged-settings.ts";
import { folder, node, sandboxWith, shell } from "./fixtures.js";

test("only the settings that are as their package brought them, and that all may read, are copied", () => {
  const names = [
    "maven/m2.conf",
    "maven/settings.xml",
    "redis/redis.conf",
    "ours/app/key",
    "npmrc",
    "profile",
  ];
  const etc = folder({
    ...Object.fromEntries(names.map((name) => [name, "packaged"])),
    "maven/settings.xml": "<password>s3cret</password>",
    "maven/settings-security.xml": "s3cret",
  });
  chmodSync(join(etc, "redis/redis.conf"), 0o640);
  chmodSync(join(etc, "ours"), 0o750);
  const md5 = createHash("md5").update("packaged").digest("hex");
  const status = `Conffiles:\n${[...names, "removed"].map((name) => ` /etc/${name} ${md5}\n`).join("")}`;
  const copy = folder();
  expect(copyUnchangedSettings(status, etc, copy)).toEqual(["maven"]);
  expect(readdirSync(copy, { recursive: true })).toEqual(["maven", "maven/m2.conf"]);
});

test("a login shell keeps the sandbox's PATH", async () => {
  const launch = shell('echo "$PATH"; bash -lc \'echo "$PATH"\'', { path: ["/tools"] });
  const [given, kept] = (await (await sandboxWith()).run(launch)).stdout.split("\n");
  expect(given).toMatch(/^\/tools:/);
  expect(kept).toBe(given);
});

test("a project's tests find the system's Chromium, and drive it to a page that they serve", async () => {
  const playwright = realpathSync(
    fileURLToPath(new URL("../../node_modules/playwright-core", import.meta.url)),
  );
  // Karma and Puppeteer leave Chromium's own sandbox on, which is the harder case.
  const script = `
    import { once } from "node:events";
    import { createServer } from "node:http";
    import { chromium } from "/playwright/index.mjs";
    const server = createServer((_, reply) => reply.end("<!DOCTYPE html><script>document.title = 6 * 7</script>"));
    await once(server.listen(0, "127.0.0.1"), "listening");
    const browser = await chromium.launch({ executablePath: process.env.CHROME_BIN, chromiumSandbox: true });
    const page = await browser.newPage();
    await page.goto("http://localhost:" + server.address().port);
    console.log(await page.title(), process.env.PUPPETEER_EXECUTABLE_PATH === process.env.CHROME_BIN);
    process.exit();`;
  const launch = node(script, { network: true, limits: { time: 200_000 } });
  launch.mounts.extra.push({ source: playwright, target: "/playwright" });
  expect((await (await sandboxWith()).run(launch)).log).toBe("42 true\n");
});
