import { createHash } from "node:crypto";
import { expect } from "vitest";
import { authorize, CALLBACK, redeem, signIn } from "./browser.js";
import { bareTest, clientFor, test } from "./fixtures.js";

bareTest("a code gives a token once, to whoever knows the secret and the verifier", async ({ github }) => {
  github.setCallbackUrl(CALLBACK);
  const code_verifier = "v".repeat(43);
  const code_challenge = createHash("sha256").update(code_verifier).digest("base64url");
  const asked = { redirect_uri: CALLBACK, state: "abc", code_challenge, code_challenge_method: "S256" };
  const newCode = async () => (await authorize(github, "triager", asked, "Authorize")).query.code;
  const wrongs = [
    [{ client_secret: "wrong" }, "incorrect_client_credentials"],
    [{ code_verifier: "wrong" }, "invalid_grant"],
    [{ redirect_uri: `${CALLBACK}/other` }, "redirect_uri_mismatch"],
  ];
  for (const [wrong, error] of wrongs) {
    expect(await redeem(github, { code: await newCode(), code_verifier, ...wrong })).toMatchObject({
      status: 200,
      error,
    });
  }

  const right = { code: await newCode(), code_verifier };
  const { access_token, refresh_token } = await redeem(github, right);
  expect(access_token).toMatch(/^ghu_/);
  expect((await redeem(github, right)).error).toBe("bad_verification_code");
  const renewed = await redeem(github, { grant_type: "refresh_token", refresh_token });
  const person = clientFor(github, renewed.access_token);
  expect((await person("GET /user")).login).toBe("triager");
  github.revokeAuthorization("triager");
  expect(await person.status("GET /user")).toBe(401);
  expect(await clientFor(github, github.tokens.triager).status("GET /user")).toBe(200);
});

bareTest("a person can cancel, and is sent only to a callback URL", async ({ github }) => {
  github.setCallbackUrl(CALLBACK);
  expect(await authorize(github, "stranger", { state: "abc" }, "Cancel")).toMatchObject({
    at: CALLBACK,
    query: { error: "access_denied", state: "abc" },
  });
  for (const redirect_uri of [`${CALLBACK}/deeper`, CALLBACK.replace("3000", "3001")]) {
    expect((await authorize(github, "stranger", { redirect_uri })).status).toBe(422);
  }
  const { data } = await clientFor(github).call("POST /login/oauth/access_token");
  expect(new URLSearchParams(data).get("error")).toBe("incorrect_client_credentials");
});

test("the token sees what both the person and the App can", async ({ github, as }) => {
  await as.maintainer("POST /user/repos", { name: "vault", private: true });
  const vault = "/repos/maintainer/vault";
  const person = await signIn(github, "stranger");
  expect(await person("GET /user/installations")).toEqual({ total_count: 0, installations: [] });
  expect(await as.stranger.status("GET /user/installations")).toBe(403);

  await as.maintainer(`PUT ${vault}/collaborators/stranger`, { permission: "admin" });
  const { installations } = await person("GET /user/installations");
  const list = `GET /user/installations/${installations[0].id}/repositories`;
  expect((await person(list)).repositories).toMatchObject([{ name: "vault", permissions: { push: true } }]);
  expect(await person.status(`POST ${vault}/issues`, { title: "One" })).toBe(201);
  expect(await person.status(`PATCH ${vault}`, { private: false })).toBe(403);

  github.removeFromInstallation("maintainer/vault");
  expect([await person.status(`GET ${vault}`), await as.stranger.status(`GET ${vault}`)]).toEqual([404, 200]);
  github.addToInstallation("maintainer/vault");
  await as.maintainer(`DELETE ${vault}/collaborators/stranger`);
  expect([await person.status(`GET ${vault}`), await person.status(list)]).toEqual([404, 404]);

  const triager = await signIn(github, "triager");
  expect(await triager(`${list}?per_page=1`)).toMatchObject({
    total_count: 2,
    repositories: [{ name: "shop", permissions: { push: false, triage: true } }],
  });
});
