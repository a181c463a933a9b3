import { stringify } from "yaml";
import { buildTestFile, VERIFY } from "./project.ts";

export const SCHEDULES = {
  "missing-tests": {
    cron: "0 3 * * *",
    timezone: "Europe/Berlin",
    task: "Add a test for a case that has none",
    harness: "scripted-acp",
  },
  readme: { cron: "30 6 * * 1", timezone: "America/New_York", task: "Bring the README up to date" },
};

export const couponSource = (codes: string) => `const PERCENT = { ${codes} };

export function coupon(code) {
  return PERCENT[code] ?? 0;
}
`;

export const buildCouponTests = (codes: Record<string, number>) =>
  buildTestFile(
    "coupon",
    Object.entries(codes).map(([code, percent]) => [[code], percent, `${code} takes off ${percent}%`]),
  );

/** The second repository, which `--serve` fills with a night's work. */
export const SHOP = {
  "README.md": "# shop\n\nThe prices and orders of a plant nursery. Amounts are in cents.\n",
  ".github/coppice.yml": stringify({
    verify: VERIFY,
    autofix: { rounds: 1 },
    budget: { issue: 5, day: 20 },
    schedules: SCHEDULES,
  }),
  "package.json": `${JSON.stringify({ name: "shop", type: "module", scripts: { test: VERIFY } }, null, 2)}\n`,

  "src/total.js": `export function total(lines) {
  return lines.reduce((sum, { cents, quantity }) => sum + cents * quantity, 0);
}
`,
  "src/shipping.js": `export function shipping(cents) {
  return cents === 0 ? 0 : 490;
}
`,
  "src/price.js": `export function price(cents) {
  return "€" + (cents / 100).toFixed(2);
}
`,
  "src/coupon.js": couponSource("WELCOME: 10, SPRING: 15"),
  "orders.json": "[]\n",
  "seed.js": `import { writeFileSync } from "node:fs";

const orders = ["Hazel", "Willow", "Ash"].map((plant, index) => ({ plant, quantity: index + 1 }));
const flag = process.argv.includes("--overwrite") ? "w" : "wx";
writeFileSync("orders.json", JSON.stringify(orders, null, 2) + "\\n", { flag });
console.log("Wrote " + orders.length + " orders.");
`,
  "test/shipping.test.js": buildTestFile("shipping", [
    [[1200], 490, "a small order pays for shipping"],
    [[0], 0, "an empty cart ships for free"],
  ]),
  "test/price.test.js": buildTestFile("price", [[[1250], "€12.50", "shows euros and cents"]]),
  "test/coupon.test.js": buildCouponTests({ WELCOME: 10, SPRING: 15 }),
};
