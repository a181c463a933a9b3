import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { folder } from "../../sandbox/fixtures.js";
import { PATH } from "../../support/coppice.js";
import { standaloneTest as test } from "../../support/fixtures.js";
import { startFakeInternet } from "./fake-internet.js";
import { archive, digest } from "./registry.js";

const RUST = fileURLToPath(new URL("../../tools/toolchains/conda/bin", import.meta.url));

test(
  "a Cargo with no settings reaches its default index and the host of its crates, and no other",
  { timeout: 300_000 },
  async ({ newTestbed }) => {
    const crate = archive("tar", {
      "greeting-1.0.0/Cargo.toml": '[package]\nname = "greeting"\nversion = "1.0.0"\n',
      "greeting-1.0.0/src/lib.rs": 'pub const WORD: &str = "hello";\n',
    });
    const entry = { name: "greeting", vers: "1.0.0", deps: [], features: {}, cksum: digest("sha256", crate) };
    const { url, authority, asked } = await startFakeInternet({
      "/config.json": JSON.stringify({ dl: "https://downloads.test/crates" }),
      "/gr/ee/greeting": JSON.stringify(entry),
      "/crates/greeting/1.0.0/download": crate,
    });
    const tools = folder(
      Object.fromEntries(["cargo", "rustc", "rustdoc"].map((name) => [name, { link: join(RUST, name) }])),
    );
    const testbed = await newTestbed({
      env: {
        PATH: `${tools}:${PATH}`,
        HTTPS_PROXY: url,
        NODE_EXTRA_CA_CERTS: authority,
        CARGO_HTTP_CAINFO: authority,
      },
    });
    await testbed.start();
    const repo = await testbed.repository({
      config: null,
      files: {
        "Cargo.toml": `[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ngreeting = "1"\n`,
        "src/lib.rs": '#[test]\nfn word() { assert_eq!(greeting::WORD, "hello"); }\n',
      },
    });
    const issue = await repo.labelIssue("Add a note");
    const turn = await issue.turn();
    const elsewhere = await turn.attempt(
      "CARGO_NET_RETRY=0 cargo search --index sparse+https://elsewhere.test/ greeting",
    );
    expect(elsewhere.stderr).toContain("403");
    await turn.does("echo hello > note.txt");

    expect(await (await issue.pull()).check()).toMatchObject({ conclusion: "success" });
    const [{ host: index }] = asked;
    expect(new Set(asked.map(({ host }) => host))).toEqual(new Set([index, "downloads.test"]));
    expect(asked.filter(({ client }) => client !== "cargo")).toEqual([
      { host: index, path: "/config.json", client: "coppice" },
    ]);
  },
);
