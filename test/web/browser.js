import { join } from "node:path";
import { chromium } from "playwright-core";
import { expect } from "vitest";
import { findProgram } from "../../src/sandbox/program.ts";
import { PATH } from "../support/coppice.js";

const FLAGS = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--disable-gpu",
  "--no-first-run",
  // No name but this one resolves, so nothing leaves loopback.
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
];
const SIZES = { phone: { width: 375, height: 740 }, desktop: { width: 1200, height: 780 } };

async function launch() {
  const found = await Promise.all(
    ["chromium", "chromium-browser", "google-chrome"].map((name) =>
      findProgram(name, `${process.env.PATH}:${PATH}`),
    ),
  );
  const executablePath = process.env.CHROMIUM ?? found.find(Boolean);
  if (!executablePath) throw new Error("Chromium is not installed. Install it, or name it in CHROMIUM.");
  return chromium.launch({ executablePath, args: FLAGS, env: { PATH } });
}

/** Opens pages that report script errors, violations of their own policy, and requests beyond loopback. */
async function openBrowser() {
  const chrome = await launch();
  const faults = [];
  async function newPage(options) {
    const context = await chrome.newContext({ viewport: SIZES.desktop, ...options });
    context.setDefaultTimeout(60_000);
    context.on("weberror", (error) => faults.push(error.error().message));
    context.on(
      "console",
      (line) => line.text().includes("Content Security Policy") && faults.push(line.text()),
    );
    context.on("request", (request) => {
      if (!/^(http:\/\/(127\.0\.0\.1|localhost):|data:)/.test(request.url())) faults.push(request.url());
    });
    return context.newPage();
  }
  return { newPage, faults, close: () => chrome.close() };
}

/** Adds `page`, which has no cookies, and `browser`. A test fails if one of its pages has a fault. */
export const withBrowser = (test) =>
  test.extend({
    // A new page costs a window and a process, so the tests of a file share one.
    shared: [
      // oxlint-disable-next-line no-empty-pattern -- vitest reads the pattern to learn what a fixture needs.
      async ({}, use) => {
        const browser = await openBrowser();
        await use({ browser, page: await browser.newPage() });
        await browser.close();
      },
      { scope: "file" },
    ],
    browser: [
      async ({ shared: { browser } }, use) => {
        await use(browser);
        expect(browser.faults.splice(0)).toEqual([]);
      },
      { auto: true },
    ],
    async page({ shared: { page } }, use) {
      await use(page);
      await page.goto("about:blank");
      await page.context().clearCookies();
    },
  });

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const follow = (page, name) => page.getByRole("link", { name, exact: true }).first().click();
export const waitForText = (within, text) => within.getByText(text).first().waitFor();

/**
 * Checks that the page fits a phone, and has a light and a dark scheme. With SCREENSHOTS, also saves pictures in that
 * folder.
 */
export async function expectResponsive(page, name) {
  await page.waitForLoadState();
  for (const [size, viewport] of Object.entries(SIZES)) {
    await page.setViewportSize(viewport);
    expect(
      await page.evaluate("document.documentElement.scrollWidth"),
      `${name} on a ${size}`,
    ).toBeLessThanOrEqual(viewport.width);
    await page.emulateMedia({ colorScheme: size === "phone" ? "dark" : "light" });
    const brightness = Number(/\d+/.exec(await page.evaluate("getComputedStyle(document.body).color"))[0]);
    expect(brightness > 128, `light text in ${name} on a ${size}`).toBe(size === "phone");
    if (!process.env.SCREENSHOTS) continue;
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}-${size}.png`), fullPage: true });
  }
}
