import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { redactPage } from "../../src/web/redact.ts";

test("a key is masked in a file, a patch and JSON, and what only looks like one stays in sight", () => {
  const pem = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({
    type: "pkcs8",
    format: "pem",
  });
  const numbered = (prefix) =>
    pem
      .split("\n")
      .map((line, index) => prefix(index + 1) + line)
      .join("\n");
  const listings = [(n) => `     ${n}\t`, (n) => `  ${n}→`, (n) => `${n}:`, (n) => `keys/app.pem-${n}-`].map(
    numbered,
  );
  for (const text of [
    ...listings,
    JSON.stringify(listings[0]),
    pem,
    pem.replaceAll(/^/gm, "+"),
    pem.replaceAll(/^/gm, "-"),
    JSON.stringify(pem),
  ]) {
    const masked = redactPage(text, []);
    expect(
      pem
        .split("\n")
        .slice(1, -2)
        .filter((line) => masked.includes(line)),
    ).toEqual([]);
  }
  for (const text of [
    "grep -- '-----BEGIN PRIVATE KEY-----' . ; rm -rf src",
    "npm_config_ignore_scripts_and_more",
  ])
    expect(redactPage(text, [])).toBe(text);
  for (const before of ["x\\n", "\x1b[1;31m"])
    expect(redactPage(`${before}ghp_${"a".repeat(36)}`, [])).toBe(`${before}[hidden]`);
  expect(redactPage("<p>a&amp;b-secret-value</p>", ["a&b-secret-value"])).toBe("<p>[hidden]</p>");
});
