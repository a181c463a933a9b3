import { z } from "zod";
import { tryOrUndefined } from "../../text/errors.ts";
import { refineWith } from "./builders.ts";
import { nearest } from "../../text/nearest.ts";

/**
 * What people mean by an abbreviation. Node reads some of these as other places (BST as Dhaka), and others as zones
 * with no summer time (EST as Panama).
 */
const ABBREVIATIONS = Object.entries({
  BST: "Europe/London or Asia/Dhaka",
  IST: "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
  "CEST MEZ MESZ": "Europe/Berlin",
  EEST: "Europe/Athens",
  WEST: "Europe/Lisbon",
  MSK: "Europe/Moscow",
  "EST EDT ET": "America/New_York",
  CST: "America/Chicago or Asia/Shanghai",
  "CDT CT": "America/Chicago",
  "MST MDT MT": "America/Denver or America/Phoenix",
  "PST PDT PT": "America/Los_Angeles",
  "AST ADT": "America/Halifax or Asia/Riyadh",
  "NST NDT": "America/St_Johns",
  BRT: "America/Sao_Paulo",
  ART: "America/Argentina/Buenos_Aires",
  JST: "Asia/Tokyo",
  KST: "Asia/Seoul",
  "SGT SST": "Asia/Singapore",
  "AEST AEDT AET": "Australia/Sydney or Australia/Brisbane",
  "NZST NZDT": "Pacific/Auckland",
  CAT: "Africa/Maputo",
  EAT: "Africa/Nairobi",
});

/** The IANA names of up to three letters that mean what they seem to. */
const SHORT_NAMES = /^(UTC|UCT|GMT|CET|MET|EET|WET|HST|GB|NZ|PRC|ROC|ROK)$/i;

/** Later versions of Node also take offsets such as `+01:00`, which workers on earlier ones could not read. */
function isKnown(timeZone: string): boolean {
  const format = tryOrUndefined(() => new Intl.DateTimeFormat("en", { timeZone }));
  return /^[a-z]/i.test(format?.resolvedOptions().timeZone ?? "");
}

function checkTimeZone(text: string): string | undefined {
  const meant = ABBREVIATIONS.find(([short]) => short.split(" ").includes(text.toUpperCase()))?.[1];
  if (meant ?? (/^[a-z]{1,3}$/i.test(text) && !SHORT_NAMES.test(text)))
    return `the name of a place, such as ${meant ?? "Europe/Berlin"}, because an abbreviation can mean several zones or leave out summer time`;
  if (isKnown(text)) return undefined;
  const zones = Intl.supportedValuesOf("timeZone");
  const city = `/${text.toLowerCase().replaceAll(" ", "_")}`;
  const example = zones.find((zone) => zone.toLowerCase().endsWith(city)) ?? nearest(text, zones);
  return `a known time zone, such as ${example ?? "Europe/Berlin"}`;
}

export const timeZone = z.string().trim().max(100, { abort: true }).superRefine(refineWith(checkTimeZone));
