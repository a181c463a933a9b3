import { isDeepStrictEqual } from "node:util";
import { getNodeValue, type Node, type ParseError, parseTree } from "jsonc-parser";
import { interleave, pickChanged, type Sides } from "./sides.ts";

interface Value {
  node: Node;
  /** The whole file. */
  source: string;
}

/** A property or an element, with the text around it. */
interface Member {
  /** A property's name, or an element's value. */
  key: string;
  /** The line break, indentation and comments before it. */
  before: string;
  /** A property's name as written, with its colon. */
  label: string;
  value: Value;
  /** A comment on its last line. */
  after: string;
}

type Written = Pick<Member, "key" | "before" | "after"> & { text: string };

const COMMA = /^((?:\s|\/\/.*\r?\n|\/\*(?:[^*]|\*(?!\/))*\*\/)*),/;
/** Package managers sort in either way. */
const ORDERS = [
  new Intl.Collator("en").compare,
  (one: string, other: string) => Number(one > other) - Number(one < other),
];

const endOf = ({ offset, length }: Node) => offset + length;
const textOf = ({ node, source }: Value) => source.slice(node.offset, endOf(node));
const isEqual = (one: Value, other: Value) =>
  isDeepStrictEqual(getNodeValue(one.node), getNodeValue(other.node));

function parse(source: string): Value | undefined {
  const errors: ParseError[] = [];
  const node = parseTree(source.replace(/^\uFEFF/, " "), errors, { allowTrailingComma: true });
  return node && errors.length === 0 ? { node, source } : undefined;
}

/** The members of an object or array, and the text between the last one and the closing bracket. */
function listMembers({ node, source }: Value) {
  const members: Member[] = [];
  let [offset, hasLastComma] = [node.offset + 1, false];
  function readGap(end: number): string {
    const gap = source.slice(offset, end);
    hasLastComma = COMMA.test(gap);
    const text = gap.replace(COMMA, "$1");
    const last = members.at(-1);
    const lineEnd = last ? Math.max(0, text.search(/\r?\n/)) : 0;
    if (last) last.after = text.slice(0, lineEnd);
    return text.slice(lineEnd);
  }
  for (const child of node.children ?? []) {
    const [name, inner = child] = child.type === "property" ? (child.children ?? []) : [];
    const key = name ? String(name.value) : JSON.stringify(getNodeValue(child));
    const label = source.slice(child.offset, inner.offset);
    members.push({ key, before: readGap(child.offset), label, value: { node: inner, source }, after: "" });
    offset = endOf(child);
  }
  const closing = readGap(endOf(node) - 1);
  const byKey = new Map(members.map((member) => [member.key, member]));
  return { members, byKey, closing, hasLastComma, keys: members.map(({ key }) => key) };
}

/** White space can be either side's, but no comment is lost. */
function mergeGap(gaps: Sides<string>): string | undefined {
  return pickChanged(gaps) ?? (gaps.newer.trim() === gaps.ancestor.trim() ? gaps.older : undefined);
}

function mergeMember(ancestor: Member | undefined, older: Member, newer: Member): Written | undefined {
  const [before, after] = (["before", "after"] as const).map((part) =>
    mergeGap({ ancestor: ancestor?.[part] ?? "", older: older[part], newer: newer[part] }),
  );
  const value = mergeValues(ancestor?.value, older.value, newer.value);
  if (before === undefined || after === undefined || value === undefined) return undefined;
  return { key: older.key, before, text: older.label + value, after };
}

function mergeMembers(ancestor: Value | undefined, older: Value, newer: Value): string | undefined {
  const [was, one, other] = [ancestor && listMembers(ancestor), listMembers(older), listMembers(newer)];
  if ([was, one, other].some((side) => side && side.byKey.size < side.keys.length)) return undefined;
  const isArray = older.node.type === "array";
  // An element has no name, so one that is changed cannot be followed. And options such as `--port` go with the next.
  if (isArray && (!was || was.keys.some((key) => !one.byKey.has(key) || !other.byKey.has(key))))
    return undefined;
  if (isArray && one.keys.some((key) => key.startsWith('"-') && !was?.byKey.has(key))) return undefined;
  const matches = interleave(one.members, other.members);
  if (matches === undefined) return undefined;

  const written: Written[] = [];
  for (const match of matches) {
    const member = match.older ?? match.newer;
    const original = was?.byKey.get(member.key);
    if (match.older && match.newer) {
      const merged = mergeMember(original, match.older, match.newer);
      if (merged === undefined) return undefined;
      written.push(merged);
    } else if (!original) written.push({ ...member, text: member.label + textOf(member.value) });
    else if (!isEqual(original.value, member.value)) return undefined;
  }
  const order = ORDERS.find((compare) =>
    [one, other].every(({ keys }) => isDeepStrictEqual(keys, keys.toSorted(compare))),
  );
  if (order && (!isArray || (was?.keys.length ?? 0) > 1)) written.sort((a, b) => order(a.key, b.key));

  // An empty side is written `{}`, which says nothing of the layout.
  const [olderEnd, newerEnd] = [one, other].map((side) =>
    side.keys.length > 0 || side.closing.trim() ? side.closing : undefined,
  );
  const closing = mergeGap({
    ancestor: was?.closing ?? "",
    older: olderEnd ?? other.closing,
    newer: newerEnd ?? one.closing,
  });
  const gaps = [one, other].flatMap(({ members }) => members.map(({ before }) => before));
  const separator = (one.members[1] ?? other.members[1])?.before.replace(/^.*\S.*$/s, " ") ?? " ";
  // Where one side has a list on one line and the other has not, a comment could swallow what follows it.
  if (
    closing === undefined ||
    (new Set(gaps.map((gap) => gap.includes("\n"))).size > 1 && written.some(({ after }) => after.trim()))
  )
    return undefined;
  const body = written.map(({ before, text, after }, index) => {
    const comma = index < written.length - 1 || one.hasLastComma ? "," : "";
    const isInline = /^ *$/.test(before) && /^ *$/.test(gaps[0] ?? "");
    return (isInline ? (index === 0 ? gaps[0] : separator) : before) + text + comma + after;
  });
  const inside = body.length > 0 || closing.trim() ? body.join("") + closing : "";
  return isArray ? `[${inside}]` : `{${inside}}`;
}

function mergeValues(ancestor: Value | undefined, older: Value, newer: Value): string | undefined {
  const changed = pickChanged({
    ancestor: ancestor && textOf(ancestor),
    older: textOf(older),
    newer: textOf(newer),
  });
  if (changed !== undefined) return changed;
  const { type } = older.node;
  const isSameType = newer.node.type === type && (ancestor?.node.type ?? type) === type;
  const merged =
    isSameType && (type === "object" || type === "array") ? mergeMembers(ancestor, older, newer) : undefined;
  return merged ?? (isEqual(older, newer) && !textOf(newer).includes("/") ? textOf(older) : undefined);
}

/** Merges JSON by key, with the layout and comments that it has. Undefined when a key gets two values. */
export function mergeJson(texts: Sides<string>): string | undefined {
  const [ancestor, older, newer] = [parse(texts.ancestor), parse(texts.older), parse(texts.newer)];
  if (!ancestor || !older || !newer) return undefined;
  const mergeAround = (cut: (value: Value) => string) =>
    mergeGap({ ancestor: cut(ancestor), older: cut(older), newer: cut(newer) });
  const parts = [
    mergeAround(({ node, source }) => source.slice(0, node.offset)),
    mergeValues(ancestor, older, newer),
    mergeAround(({ node, source }) => source.slice(endOf(node))),
  ];
  const merged = parts.join("");
  return parts.includes(undefined) || !parse(merged) ? undefined : merged;
}
