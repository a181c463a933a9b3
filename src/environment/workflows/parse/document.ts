// The entry of GitHub's parser imports JSON in a way that Node refuses. So we use its lower modules, and load its schemas.
import { readFileSync } from "node:fs";
import { JSONObjectReader } from "@actions/workflow-parser/templates/json-object-reader";
import { TemplateSchema } from "@actions/workflow-parser/templates/schema/index";
import {
  TemplateContext,
  TemplateValidationErrors,
} from "@actions/workflow-parser/templates/template-context";
import { readTemplate } from "@actions/workflow-parser/templates/template-reader";
import { StringToken, type TemplateToken } from "@actions/workflow-parser/templates/tokens/index";
import * as is from "@actions/workflow-parser/templates/tokens/type-guards";
import { NoOperationTraceWriter } from "@actions/workflow-parser/templates/trace-writer";
import { LRUCache } from "lru-cache";
import { parseDocument } from "yaml";
import { findExceededLimit, hasTooManyValues, isTooLarge } from "../../../config/read/limits.ts";
import { tryOrUndefined } from "../../../text/errors.ts";
import { UnreadableError } from "../budget.ts";
import { REASONS } from "../model.ts";
import { markUnknown } from "../unknown.ts";

/** With the aliases written out. */
const MAX_EXPANDED_LENGTH = 256 * 1024;
const MAX_ERRORS = 10;
const BROKEN = "it is not a valid workflow";

/** The text between `${{` and `}}`. The parser turns a text that holds several into one call of `format`. */
export class Expression {
  constructor(readonly text: string) {}
}

type Kind = "workflow" | "action";

const schemas = new Map<Kind, TemplateSchema>();
const parsed = new LRUCache<string, { value: unknown }>({
  maxSize: 2 ** 21,
  sizeCalculation: (_, key) => key.length,
});

function loadSchema(kind: Kind): TemplateSchema {
  const loaded = schemas.get(kind);
  if (loaded) return loaded;
  const url = new URL(`${kind}-v1.0.min.json`, import.meta.resolve("@actions/workflow-parser"));
  const schema = TemplateSchema.load(new JSONObjectReader(undefined, readFileSync(url, "utf8")));
  schemas.set(kind, schema);
  return schema;
}

/** The template reader wants to know where each text stands, and JSON does not say. */
class Reader extends JSONObjectReader {
  override allowLiteral() {
    const token = super.allowLiteral();
    const place = { line: 1, column: 1 };
    return token && is.isString(token)
      ? new StringToken(undefined, { start: place, end: place }, token.value, undefined)
      : token;
  }
}

function toPlain(token: TemplateToken): unknown {
  if (is.isBasicExpression(token)) return new Expression(token.expression);
  if (is.isSequence(token)) return [...token].map(toPlain);
  if (is.isMapping(token))
    return Object.fromEntries([...token].map(({ key, value }) => [key.toString(), toPlain(value)]));
  // The parser keeps an expression that it does not understand as text.
  if (is.isString(token)) return token.value.replace(/\$\{\{.*/s, markUnknown("one of its expressions"));
  return is.isNumber(token) || is.isBoolean(token) ? token.value : null;
}

/** The parser's own YAML reader has no limits, and does not fold a `>` block that holds an expression. */
export function toJson(text: string): string {
  if (isTooLarge(text) || findExceededLimit(text)) throw new UnreadableError(REASONS.tooLarge);
  const document = parseDocument(text, { merge: true, logLevel: "silent", prettyErrors: false });
  if (document.errors.length > 0) throw new UnreadableError("it is not valid YAML");
  const json = hasTooManyValues(document) ? undefined : tryOrUndefined(() => JSON.stringify(document.toJS()));
  if (json === undefined || json.length > MAX_EXPANDED_LENGTH) throw new UnreadableError(REASONS.tooLarge);
  return json;
}

/** Plain values with `Expression`s among them. A key that the schema does not know is left out, and the rest is kept. */
export function parseTemplate(kind: Kind, text: string): unknown {
  const cached = parsed.get(kind + text);
  if (cached) return cached.value;
  const errors = new TemplateValidationErrors(MAX_ERRORS);
  const context = new TemplateContext(errors, loadSchema(kind), new NoOperationTraceWriter());
  const root = readTemplate(context, `${kind}-root`, new Reader(undefined, toJson(text)), undefined);
  if (!root || !is.isMapping(root)) throw new UnreadableError(BROKEN);
  const value = toPlain(root);
  parsed.set(kind + text, { value });
  return value;
}
