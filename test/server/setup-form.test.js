import { expect, test } from "vitest";
import { toApiUrl, toWebsiteUrl } from "../../src/github/client/hosts.ts";
import { getDefaultSource, parseSetupForm } from "../../src/web/setup/manifest.ts";

test.each([
  ["https://github.com", "https://api.github.com"],
  ["https://acme.ghe.com", "https://api.acme.ghe.com"],
  ["https://git.example.com:8443", "https://git.example.com:8443/api/v3"],
  ["https://api.example.com", "https://api.example.com/api/v3"],
])("the API of %s is at %s", (website, api) => {
  expect([toApiUrl(website), toWebsiteUrl(api)]).toEqual([api, website]);
});

test("the form is read as people fill it in, and an address that GitHub cannot reach is refused", () => {
  const form = {
    name: " Coppice ",
    organisation: "https://github.com/acme/",
    github: "github.com/",
    address: "ci.example.com",
    relay: "",
    source: "address",
  };
  expect(parseSetupForm(form)).toEqual({
    name: "Coppice",
    organisation: "acme",
    github: "https://github.com",
    address: "https://ci.example.com",
    relay: "",
    source: "address",
  });
  const local = { ...form, address: "http://127.0.0.1:3000" };
  expect(parseSetupForm(local).problems).toEqual([
    expect.stringContaining("Choose polling, or give a public address"),
  ]);
  expect(parseSetupForm({ ...form, address: "http://192.168.1.5:3000" }).problems).toHaveLength(1);
  expect(
    parseSetupForm({ ...form, address: "http://192.168.1.5:3000", github: "git.example.com" }).problems,
  ).toBeUndefined();
  expect(parseSetupForm({ ...local, source: "relay", relay: "relay.example.com/new" }).problems).toHaveLength(
    1,
  );
  expect(
    parseSetupForm({
      ...form,
      github: "www.github.com",
      address: "localhost:3000",
      relay: "relay.example.com/abc",
      source: "relay",
    }),
  ).toMatchObject({ github: "https://github.com", address: "http://localhost:3000" });
  expect(parseSetupForm({ ...local, source: "poll" }).problems).toBeUndefined();
  expect(parseSetupForm({ ...local, source: "relay" }).problems).toEqual([
    expect.stringContaining("Give the relay"),
  ]);
  expect(parseSetupForm({ ...local, source: "poll", relay: "relay.example.com/abc" }).problems).toEqual([
    expect.stringContaining("not chosen"),
  ]);
  expect(
    parseSetupForm({ ...form, name: "", github: "javascript://x", organisation: "a/b" }).problems,
  ).toHaveLength(3);
});

test.each([
  [{}, "poll"],
  [{ publicUrl: "http://localhost:3000" }, "poll"],
  [{ publicUrl: "https://coppice.example.com" }, "address"],
  [{ relay: "https://relay.example.com/abc" }, "relay"],
])("with %o, the setup starts at %s", (given, source) => {
  expect(getDefaultSource("https://github.com", given)).toBe(source);
});
