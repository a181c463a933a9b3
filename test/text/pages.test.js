import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { makeReadable, revealUnseen } from "../../src/web/readable.ts";
import { redactPage, redactPatch } from "../../src/web/redact.ts";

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

test("secrets in a patch are masked, and each line stays a line", () => {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const pem = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
  const patch = `${pem}key = known-42-value ghp_${"a".repeat(36)}`.replaceAll(/^/gm, "+");
  expect(redactPatch(patch, ["known-42-value"]).split("\n")).toEqual([
    "+-----BEGIN PRIVATE KEY-----",
    ...Array(3).fill("+[hidden]"),
    "+-----END PRIVATE KEY-----",
    "+key = [hidden] [hidden]",
  ]);
});

test.each([
  ["<p>\x1b[1;31mred\x1b[0m</p>", "<p>red</p>"],
  ["<pre>echo \x1b]; rm -r src; \x07</pre>", "<pre>echo ␛]; rm -r src; ␇</pre>"],
  ["<p>a\u202Eb</p>", "<p>a‹U+202E›b</p>"],
  [
    '<input value="\x1b[0m"><textarea>\x1b[0m</textarea>',
    '<input value="\x1b[0m"><textarea>\x1b[0m</textarea>',
  ],
])("a page with %j reads as %j", (html, readable) => expect(makeReadable(html)).toBe(readable));

test.each([
  ["// a\u2028run()", "// a‹U+2028›run()"],
  ["decode(`\u{E0100}\uFE01`)", "decode(`‹U+E0100›‹U+FE01›`)"],
  ["const \u3164 = is\u200BAdmin", "const ‹U+3164› = is‹U+200B›Admin"],
  ["👩‍💻 ❤️ 日本語", "👩‍💻 ❤️ 日本語"],
])("code with %j reads as %j", (text, readable) => expect(revealUnseen(text)).toBe(readable));
