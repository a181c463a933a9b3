import { expect } from "vitest";
import { follow, press, withBrowser } from "./browser.js";

export const HOSTILE = `<img src=x onerror="document.title='owned'"><script>document.title='owned'</script></ol><h1>Owned</h1>`;

/** The operator signs in once to each testbed, and later tests reuse the session. */
const operatorCookies = new WeakMap();

export async function runCommand(testbed, args) {
  const running = testbed.run(args);
  expect([await running.ended, running.stderr]).toEqual([0, expect.any(String)]);
  return running.lines;
}

export async function signIn(page, { coppice, github }, login, { answer = "Authorize", at = "/" } = {}) {
  await page.context().clearCookies();
  github.setCallbackUrl(`${coppice.url}/sign-in/done`);
  expect((await page.goto(coppice.url + at)).status()).toBe(401);
  await follow(page, "Sign in with GitHub");
  await press(page, `Sign in as ${login}`);
  await press(page, answer);
}

export async function signInAsOperator(page, testbed) {
  if (operatorCookies.has(testbed)) {
    await page.context().addCookies(operatorCookies.get(testbed));
    await page.goto(testbed.coppice.url);
  } else {
    await page.goto((await runCommand(testbed, ["dashboard"]))[0]);
    await press(page, "Sign in as the operator");
  }
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  operatorCookies.set(testbed, await page.context().cookies());
}

/** Adds to `withBrowser` the fixture `operator`: a page that shows the operator's inbox. */
export const withOperator = (test) =>
  withBrowser(test).extend({
    async operator({ testbed, page }, use) {
      await signInAsOperator(page, testbed);
      await use(page);
    },
  });
