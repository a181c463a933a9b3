// Evaluates expressions with GitHub's own evaluator, which is taught that some values are unknown.
import { data, Evaluator, type Expr, Lexer, Parser, wellKnownFunctions } from "@actions/expressions";
import type { FunctionCall, IndexAccess, Logical } from "@actions/expressions/ast";
import { TokenType } from "@actions/expressions/lexer";
import { truthy } from "@actions/expressions/result";
import { LRUCache } from "lru-cache";
import { type Budget, UnreadableError } from "../budget.ts";
import { Expression } from "./document.ts";
import { REASONS } from "../model.ts";
import { isKnown, listUnknowns, markUnknown } from "../unknown.ts";

const MAX_VALUE_LENGTH = 64 * 1024;
/** What handling one value costs, beside its text. */
const VALUE_COST = 20;
const CONTEXTS = "github env vars job jobs steps runner secrets strategy matrix needs inputs".split(" ");
/** Every step before has passed. */
const STATUS = new Map(Object.entries({ success: true, always: true, failure: false, cancelled: false }));
const FUNCTIONS = [...STATUS.keys(), "hashFiles"].map((name) => ({ name, minArgs: 0, maxArgs: 255 }));

export type Table = Record<string, unknown>;

export interface Scope {
  contexts: Table;
  budget: Budget;
}

/** A table whose other keys are unknown, and not empty. */
export class Open {
  constructor(readonly known: Table = {}) {}
}

export const isTable = (value: unknown): value is Table =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** Converts only what is read, since the contexts change with every step. */
class View extends data.Dictionary {
  constructor(
    private readonly table: Table,
    private readonly path: string,
    private readonly isOpen = false,
  ) {
    super();
  }

  override get(key: string): data.ExpressionData | undefined {
    const path = this.path ? `${this.path}.${key}` : key;
    const name = Object.keys(this.table).findLast((each) => each.toLowerCase() === key.toLowerCase());
    if (name !== undefined) return toData(this.table[name], path);
    return this.isOpen ? new data.StringData(markUnknown(path)) : undefined;
  }

  override pairs() {
    return Object.entries(this.table).map(([key, value]) => ({ key, value: toData(value, this.path) }));
  }

  override values() {
    return this.pairs().map(({ value }) => value);
  }
}

function toData(value: unknown, path: string): data.ExpressionData {
  if (value instanceof Open) return new View(value.known, path, true);
  if (Array.isArray(value)) return new data.Array(...value.map((each) => toData(each, path)));
  return isTable(value) ? new View(value, path) : data.reviver("", value ?? null);
}

/** Thrown through the evaluator. It is no Error, since a stack trace for each would be slow. */
class Unknown {
  constructor(readonly text: string) {}
}

function requireKnown(value: data.ExpressionData): data.ExpressionData {
  if (value instanceof data.StringData && !isKnown(value.value)) throw new Unknown(value.value);
  return value;
}

class PartialEvaluator extends Evaluator {
  constructor(
    private readonly tree: Expr,
    private readonly scope: Scope,
  ) {
    super(tree, new View(scope.contexts, ""));
  }

  attempt(expression = this.tree): data.ExpressionData | Unknown {
    try {
      return expression.accept(this);
    } catch (error) {
      if (error instanceof Unknown) return error;
      if (error instanceof UnreadableError) throw error;
      return new Unknown(markUnknown("one of its expressions"));
    }
  }

  override visitIndexAccess(access: IndexAccess) {
    return requireKnown(super.visitIndexAccess(access));
  }

  /** One known operand can settle it, as in `secrets.URL || 'localhost'`. */
  override visitLogical({ operator, args }: Logical) {
    let unknown: Unknown | undefined;
    let last: data.ExpressionData = new data.Null();
    for (const operand of args) {
      const value = this.attempt(operand);
      if (value instanceof Unknown) unknown ??= value;
      else if (truthy(value) === (operator.type === TokenType.OR)) return value;
      else last = value;
    }
    if (unknown) throw unknown;
    return last;
  }

  override visitFunctionCall({ functionName, args }: FunctionCall) {
    const name = functionName.lexeme.toLowerCase();
    const status = STATUS.get(name);
    if (status !== undefined) return new data.BooleanData(status);
    const known = wellKnownFunctions[name];
    if (!known) throw new Unknown(markUnknown(`${functionName.lexeme}()`));
    const values = args.map((each) => {
      const value = name === "format" ? this.attempt(each) : each.accept(this);
      return value instanceof Unknown ? new data.StringData(value.text) : value;
    });
    // `format` and `join` repeat an argument, so nested calls could fill the memory.
    const [first, ...others] = values;
    const repeats =
      first instanceof data.Array ? first.values() : (first?.coerceString().match(/\{\d/g) ?? []);
    const longest = Math.max(0, ...others.map((value) => value.coerceString().length));
    if (repeats.length * longest > MAX_VALUE_LENGTH) throw new UnreadableError(REASONS.tooLarge);
    const result = known.call(...values);
    this.scope.budget.spend(result.coerceString().length + (first?.coerceString().length ?? 0));
    return requireKnown(result);
  }
}

const trees = new LRUCache<string, Expr>({ maxSize: 2 ** 19, sizeCalculation: (_, text) => text.length + 1 });

function parseExpression(text: string): Expr {
  // The lexer turns only the first `''` of a string into one quote.
  const tokens = new Lexer(text)
    .lex()
    .tokens.map((token) =>
      token.type === TokenType.STRING
        ? { ...token, value: token.lexeme.slice(1, -1).replaceAll("''", "'") }
        : token,
    );
  return new Parser(tokens, CONTEXTS, FUNCTIONS).parse();
}

function evaluate(text: string, scope: Scope): data.ExpressionData | Unknown {
  scope.budget.spend(text.length);
  try {
    const tree = trees.get(text) ?? parseExpression(text);
    trees.set(text, tree);
    return new PartialEvaluator(tree, scope).attempt();
  } catch (error) {
    if (error instanceof UnreadableError) throw error;
    return new Unknown(markUnknown("one of its expressions"));
  }
}

/** The value with its expressions filled in. What is unknown becomes a marked text. */
export function resolve(value: unknown, scope: Scope): unknown {
  scope.budget.spend(VALUE_COST + (typeof value === "string" ? value.length : 0));
  if (Array.isArray(value)) return value.map((each) => resolve(each, scope));
  if (isTable(value))
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, resolve(each, scope)]));
  if (!(value instanceof Expression)) return value;
  const result = evaluate(value.text, scope);
  const json = JSON.stringify(result instanceof Unknown ? result.text : result, data.replacer);
  if (json.length > MAX_VALUE_LENGTH) throw new UnreadableError(REASONS.tooLarge);
  scope.budget.spend(json.length);
  return JSON.parse(json);
}

/** The result of an `if`, or the names of the unknown values that it depends on. */
export function decide(condition: unknown, scope: Scope): boolean | string[] {
  const text = condition instanceof Expression ? condition.text : condition;
  if (typeof text !== "string" || text.trim() === "") return text !== false && text !== 0;
  if (!isKnown(text)) return listUnknowns(text);
  const result = evaluate(text, scope);
  return result instanceof Unknown ? listUnknowns(result.text) : truthy(result);
}
