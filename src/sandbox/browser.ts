import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";

/** On Ubuntu, `chromium-browser` only starts a snap, which cannot run in the sandbox. So it comes last. */
const NAMES = ["chromium", "google-chrome", "google-chrome-stable", "chromium-browser"];

/** Karma reads the first two, Lighthouse the third. With the last, Puppeteer downloads no browser of its own. */
const VARIABLES = ["CHROME_BIN", "CHROMIUM_BIN", "CHROME_PATH", "PUPPETEER_EXECUTABLE_PATH"];

export const findBrowser = (path: string[], isVisible: (file: string) => boolean = () => true) =>
  NAMES.flatMap((name) => path.map((folder) => join(folder, name))).find(
    (file) => existsSync(file) && isVisible(file) && isVisible(realpathSync(file)),
  );

/** Points a project's tests to the system's browser, if there is one. */
export function findBrowserVariables(path: string[], isVisible?: (file: string) => boolean) {
  const browser = findBrowser(path, isVisible);
  return Object.fromEntries(browser ? VARIABLES.map((name) => [name, browser]) : []);
}
