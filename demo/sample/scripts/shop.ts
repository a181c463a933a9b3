import type { Script } from "../agent/script.ts";
import { buildTestFile } from "../project.ts";
import { buildCouponTests, couponSource, SCHEDULES, SHOP } from "../shop.ts";

export const VAT = {
  trigger: "Show VAT on the invoice",
  body: "The rate for plants is 7%.",
  question: "Should VAT be rounded on each line, or once on the total? The two can differ by a cent.",
  tests: { "test/vat.test.js": buildTestFile("vat", [[[1999], 140, "VAT is rounded to a cent"]]) },
  change: {
    "src/vat.js": `export function vat(cents) {
  return Math.round(cents * 0.07);
}
`,
  },
  summary: "vat() rounds the VAT of any amount, so it serves for a line and for the total.",
};

const shipping = (isFree: string) => ({
  "src/shipping.js": `export function shipping(cents) {
  return ${isFree} ? 0 : 490;
}
`,
});

/** It breaks a test, and so does its automatic fix. The run after that gets it right. */
export const SHIPPING = {
  trigger: "Ship orders of €50 or more for free",
  body: "Smaller orders still pay €4.90.",
  tests: { "test/shipping-free.test.js": buildTestFile("shipping", [[[5000], 0, "€50 ships for free"]]) },
  change: shipping("cents >= 5000"),
  summary: "shipping() is free from €50.",
  later: [
    {
      tests: {},
      change: shipping("cents < 0 || cents >= 5000"),
      summary: "shipping() now checks for too small a cart.",
    },
    {
      tests: {},
      change: shipping("cents === 0 || cents >= 5000"),
      summary: "shipping() is free from €50, and for an empty cart.",
    },
  ],
};

export const COUPON = {
  trigger: "Remove the expired SPRING coupon",
  body: "It ended in May.",
  tests: { "test/coupon.test.js": buildCouponTests({ WELCOME: 10 }) },
  change: { "src/coupon.js": couponSource("WELCOME: 10") },
  summary: "The SPRING coupon is gone, and so is its test.",
  later: [
    {
      tests: {},
      change: {},
      summary: "That test covered only the coupon that the issue removes, so it stays deleted.",
    },
  ],
};

export const SEED = {
  trigger: "Refresh the sample orders",
  body: "`orders.json` is empty. `seed.js` fills it.",
  command: "node seed.js --overwrite",
  tests: {},
  change: {},
  summary: "orders.json has three sample orders again.",
};

export const CSV = {
  trigger: "Export orders as CSV",
  body: "The accountant opens it in a spreadsheet.",
  tests: {
    "test/csv.test.js": buildTestFile("csv", [
      [[[["Hazel", 2]]], "Hazel,2\n", "writes one line for each order"],
      [[[["Oak, red", 1]]], '"Oak, red",1\n', "quotes a name with a comma"],
      [[[['Pot 5"', 1]]], '"Pot 5""",1\n', "doubles a quotation mark"],
    ]),
  },
  change: {
    "src/csv.js": `function cell(value) {
  const text = String(value);
  return /[",\\n]/.test(text) ? '"' + text.replaceAll('"', '""') + '"' : text;
}

export function csv(rows) {
  return rows.map((row) => row.map(cell).join(",") + "\\n").join("");
}
`,
  },
  summary: "csv() writes orders as CSV, and quotes the cells that need it.",
};

const THOUSANDS: Parameters<typeof buildTestFile>[1] = [[[123_450], "€1,234.50", "separates thousands"]];

/** Each harness has its own way. Only one of them passes the other's tests. */
export const SEPARATOR = {
  trigger: "Separate thousands in prices",
  body: "`€1234.50` should be `€1,234.50`.",
  only: "acp",
  tests: { "test/price-large.test.js": buildTestFile("price", THOUSANDS) },
  change: {
    "src/price.js": `export function price(cents) {
  return "€" + (cents / 100).toFixed(2).replace(/\\B(?=(\\d{3})+\\.)/g, ",");
}
`,
  },
  summary: "price() puts a comma before each group of three digits.",
} satisfies Script & { body: string };

const SEPARATOR_BY_INTL = {
  trigger: SEPARATOR.trigger,
  tests: {
    "test/price-format.test.js": buildTestFile("price", [
      ...THOUSANDS,
      [[-500], "-€5.00", "a refund starts with its sign"],
    ]),
  },
  change: {
    "src/price.js": `const euros = new Intl.NumberFormat("en", { style: "currency", currency: "EUR" });

export function price(cents) {
  return euros.format(cents / 100);
}
`,
  },
  summary: "price() now uses Intl.NumberFormat, which also puts a refund's sign first.",
};

const SCHEDULED: Script[] = [
  {
    trigger: SCHEDULES["missing-tests"].task,
    tests: {},
    change: { "test/total.test.js": buildTestFile("total", [[[[]], 0, "an empty cart costs nothing"]]) },
    summary: "total() had no test. It has one now.",
  },
  {
    trigger: SCHEDULES.readme.task,
    tests: {},
    change: { "README.md": `${SHOP["README.md"]}\nRun the tests with \`npm test\`.\n` },
    summary: "The README now says how to run the tests.",
  },
];

export const SHOP_SCRIPTS: Script[] = [
  VAT,
  SHIPPING,
  COUPON,
  SEED,
  CSV,
  SEPARATOR,
  SEPARATOR_BY_INTL,
  ...SCHEDULED,
];
