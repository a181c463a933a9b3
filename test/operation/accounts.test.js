import { expect, onTestFinished } from "vitest";
import { startModel } from "../../demo/model/start.ts";
import { replyInOrder } from "../agents/fixtures.js";
import { standaloneTest } from "../support/fixtures.js";
import { pinnedHarness } from "../support/model.js";

const HAND_OFF = "Work so far";
const plant = (fruit) => [
  { shell: `echo ${fruit} >> orchard.txt`, thinks: true },
  { text: `Planted ${fruit}.`, thinks: true },
];

standaloneTest(
  "Codex goes on by a hand-off after a fallback, a fork, a return and a new key, and otherwise resumes",
  async ({ newTestbed }) => {
    let script;
    async function startAccount(key) {
      const model = await startModel({ key, script: (request) => script(request) });
      onTestFinished(() => model.close());
      return { ...model, url: `${model.url}/v1` };
    }
    const [main, spare, third, rotated] = await Promise.all(
      ["main", "spare", "third", "rotated"].map((name) => startAccount(`the-${name}-key-of-this-test`)),
    );
    const accounts = {
      main: { key: "MAIN_KEY", url: main.url },
      spare: { key: "SPARE_KEY" },
      third: { key: "THIRD_KEY", url: third.url },
    };
    const testbed = await newTestbed({
      config: { harnesses: { codex: { ...pinnedHarness("codex"), model: "gpt-5.5", accounts } } },
      env: {
        MAIN_KEY: "the-main-key-of-this-test",
        SPARE_KEY: "the-spare-key-of-this-test",
        THIRD_KEY: "the-third-key-of-this-test",
        OPENAI_BASE_URL: spare.url,
      },
    });
    const coppice = await testbed.start();
    const repo = await testbed.repository({ config: { harness: "codex", fallback: ["codex@spare"] } });

    script = replyInOrder(plant("apples")[0], { limitedUntil: Date.now() + 7_200_000 }, ...plant("pears"));
    const issue = await repo.labelIssue("Plant the orchard");
    const pull = await issue.pull();
    expect(await issue.reaches("in-review")).toContain("`codex@spare`");
    expect(await pull.file("orchard.txt")).toBe("apples\npears\n");
    expect(spare.requests[0].text).toMatch(/Plant the orchard[^]*Work so far[^]*echo apples/);
    expect(spare.requests[0].text).not.toContain("already begun");

    script = replyInOrder(...plant("plums"));
    expect(await pull.ask("/agent Add plums.")).toContain("Planted plums.");
    expect(JSON.stringify(spare.requests.at(-1).body)).toContain("Planted pears.");
    expect(spare.requests.at(-1).text.split(HAND_OFF)).toHaveLength(2);
    expect(spare.requests.at(-1).text).not.toContain("Reported: Planted pears.");

    script = replyInOrder(...plant("figs"));
    expect(await pull.ask("/retry codex@third Add figs.")).toContain("Planted figs.");
    expect(third.requests[0].text).toContain("Reported: Planted plums.");

    script = replyInOrder(...plant("limes"));
    expect(await pull.ask("/retry codex@spare Add limes.")).toContain("Planted limes.");
    expect(spare.requests.at(-1).text).toContain("Reported: Planted figs.");

    // A gateway may move a conversation to another account in the middle of a run.
    const error = { type: "invalid_encrypted_content", message: "It could not be verified." };
    script = (request) => {
      if (request.text.includes("already begun")) return { text: "Planted dates.", thinks: true };
      return request.step === 0 ? plant("dates")[0] : { status: 400, error };
    };
    expect(await pull.ask("/agent Add dates.")).toContain("Planted dates.");
    expect(await pull.file("orchard.txt")).toBe("apples\npears\nplums\nfigs\nlimes\ndates\n");

    script = replyInOrder(...plant("nuts"));
    expect(await pull.ask("/fork codex@third Add nuts.")).toContain("Forked as `1-b`");
    await (await issue.pull("b")).reaches("in-review");
    expect(third.requests.at(-1).text).toContain("Reported: Planted dates.");

    await coppice.stop();
    await testbed.start(["start"], {
      SPARE_KEY: "the-rotated-key-of-this-test",
      OPENAI_BASE_URL: rotated.url,
    });
    script = () => ({ text: "Six kinds." });
    expect(await pull.ask("/ask How many kinds?")).toContain("Six kinds.");
    expect(rotated.requests[0].text).toMatch(/Reported: Planted dates\.[^]*How many kinds\?/);
  },
);
