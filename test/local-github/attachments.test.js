import { expect, vi } from "vitest";
import { test } from "./fixtures.js";

test("an attachment redirects while it is public, and then opens to an App only by a signed address", async ({
  github,
  as,
}) => {
  await as.maintainer("POST /user/repos", { name: "vault", private: true });
  const attach = (repo) => github.attach({ repo, login: "maintainer", bytes: Buffer.from(repo) });
  const [open, closed] = [attach("maintainer/shop"), attach("maintainer/vault")];
  const get = (address, token) => fetch(address, { headers: token && { authorization: `token ${token}` } });
  expect(await get(open)).toMatchObject({ status: 200, redirected: true });
  expect((await get(closed, as.coppice.token)).status).toBe(404);

  const narrow = await as.mint({ permissions: { issues: "read" } });
  expect(await narrow.status("POST /markdown", { text: "Text", context: "maintainer/vault" })).toBe(403);
  const rendered = await fetch(`${github.apiUrl}/markdown`, {
    method: "POST",
    headers: { authorization: `token ${as.coppice.token}` },
    body: JSON.stringify({ text: `![](${closed})` }),
  });
  const signed = /src="(.*?)"/.exec(await rendered.text())[1].replaceAll("&amp;", "&");
  expect(await (await get(signed)).text()).toBe("maintainer/vault");
  vi.setSystemTime(Date.now() + 5 * 60_000);
  expect((await get(signed).finally(vi.useRealTimers)).status).toBe(404);
});
