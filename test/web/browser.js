import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { expect } from "vitest";
import { findProgram } from "../../src/sandbox/program.ts";
import { PATH } from "../support/coppice.js";
import { until } from "../support/until.js";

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
const PAGE_TIMING = fileURLToPath(new URL("page-timing.js", import.meta.url));

/** All files of a vitest worker share one Chromium. */
let launched;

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
function openBrowser(chrome) {
  const [faults, contexts] = [[], []];
  async function newPage(options) {
    const context = await chrome.newContext({ viewport: SIZES.desktop, ...options });
    contexts.push(context);
    context.setDefaultTimeout(60_000);
    await context.addInitScript({ path: PAGE_TIMING });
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
  return { newPage, faults, close: () => Promise.all(contexts.map((context) => context.close())) };
}

/** Adds `page`, which has no cookies, and `browser`. A test fails if one of its pages has a fault. */
export const withBrowser = (test) =>
  test.extend({
    chrome: [
      // oxlint-disable-next-line no-empty-pattern -- vitest reads the pattern to learn what a fixture needs.
      async ({}, use) => {
        const chrome = await (launched ??= launch());
        await use(chrome);
        await chrome.close();
      },
      { scope: "worker" },
    ],
    async browser({ chrome }, use) {
      const browser = openBrowser(chrome);
      await use(browser);
      await browser.close();
      expect(browser.faults).toEqual([]);
    },
    page: async ({ browser }, use) => use(await browser.newPage()),
  });

/** Runs in the page. Once `control` can take a click, it keeps the page as it is until then. */
function holdIfReady(control) {
  const { readyState, defaultView, body } = control.ownerDocument;
  if (readyState !== "complete" || body.querySelector("[aria-busy]")) return false;
  if (!control.isConnected || control.ariaDisabled) return false;
  defaultView.holdRefreshes?.();
  return true;
}

/** The page ignores a click on a button that has just moved, so no refresh may come between the aim and the click. */
export async function click(control, options) {
  await control.waitFor();
  await until(`${control} to take a click`, () => control.evaluate(holdIfReady));
  await control.click(options);
}

export const press = (within, name, options) =>
  click(within.getByRole("button", { name, exact: true }), options);

/** Presses a button that asks whether one is sure, and says yes. */
export async function confirm(page, within, name) {
  page.once("dialog", (dialog) => dialog.accept());
  await press(within, name);
}

export async function follow(within, name) {
  const link = within.getByRole("link", { name, exact: true }).first();
  await click(link);
  await link.page().waitForLoadState();
}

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
