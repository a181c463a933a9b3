import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { readSecrets } from "../../src/server/secrets.ts";

test("a secret of several lines is known, also when it has one long line or none", async () => {
  const key = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  const json = JSON.stringify({ secret: "thirty-characters-or-so" }, null, 2);
  const known = await readSecrets(
    { variables: { JWT_KEY: key, B_SECRET: json, OTHER: json } },
    { harnesses: {}, mcp: {} },
  );
  expect(known).toEqual([
    { name: "JWT_KEY", value: key.split("\n")[1] },
    { name: "B_SECRET", value: json },
    { name: "B_SECRET", value: '{"secret": "thirty-characters-or-so"}' },
  ]);
});

test("an account's variable is a secret, whatever its name", async () => {
  const accounts = { one: { key: "ONE" }, two: { bearer: "TWO" }, three: { token: "THREE" } };
  const variables = Object.fromEntries(
    ["ONE", "TWO", "THREE", "OTHER"].map((name) => [name, `the-value-of-${name}`]),
  );
  const harnesses = { mine: { secrets: [], env: {}, accounts } };
  const known = await readSecrets({ variables }, { harnesses, mcp: {} });
  expect(known.map(({ name }) => name)).toEqual(["ONE", "TWO", "THREE"]);
});
