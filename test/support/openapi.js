// Checks the local GitHub's requests, replies and webhooks against GitHub's published API descriptions.
import { readFileSync } from "node:fs";
import Ajv from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { buildClientSchema, parse, validate } from "graphql";
import { NOT_SERVED } from "../../demo/github/server/api.ts";

function once(make) {
  let value;
  return () => (value ??= make());
}

// The packages' own entry points load every variant of the description, so one file is read instead.
function readPublished(file) {
  return JSON.parse(readFileSync(new URL(`../tools/node_modules/@octokit/${file}`, import.meta.url), "utf8"));
}

/** Turns OpenAPI's dialect into JSON Schema. Its `oneOf` lists overlap, so they are read as `anyOf`. */
function toJsonSchema(schema) {
  const { nullable, oneOf, discriminator: _, example: __, examples: ___, ...rest } = schema;
  if (oneOf) rest.anyOf = oneOf;
  if (rest.$ref) rest.$ref = rest.$ref.split("/").at(-1);
  for (const key of ["anyOf", "allOf"]) rest[key] &&= rest[key].map(toJsonSchema);
  for (const key of ["items", "additionalProperties"]) {
    if (typeof rest[key] === "object") rest[key] = toJsonSchema(rest[key]);
  }
  rest.properties &&= Object.fromEntries(
    Object.entries(rest.properties).map(([name, property]) => [name, toJsonSchema(property)]),
  );
  return nullable ? { if: { type: "null" }, else: rest } : rest;
}

function createValidator(Validator, document) {
  const ajv = new Validator({
    strict: false,
    allErrors: true,
    validateSchema: false,
    inlineRefs: false,
    logger: false,
    code: { optimize: false },
  });
  addFormats(ajv);
  // A commit's email address can be any text, and those that GitHub gives to bots contain brackets.
  ajv.addFormat("email", true);
  const resolve = (node) =>
    node?.$ref
      ? resolve(
          node.$ref
            .split("/")
            .slice(1)
            .reduce((parent, key) => parent[key], document),
        )
      : node;

  const added = new Set();
  function convert(schema) {
    for (const [, name] of JSON.stringify(schema).matchAll(/"#\/components\/schemas\/([^"]+)"/g)) {
      if (added.has(name)) continue;
      added.add(name);
      ajv.addSchema(convert(document.components.schemas[name]), name);
    }
    return toJsonSchema(schema);
  }

  const compiled = new Map();
  function check(schema, value) {
    if (!compiled.has(schema)) compiled.set(schema, ajv.compile(convert(schema)));
    const isValid = compiled.get(schema);
    return isValid(value)
      ? []
      : isValid.errors.map(({ instancePath, message }) => `${instancePath || "/"} ${message}`);
  }
  return { document, resolve, check };
}

const rest = once(() => {
  const document = readPublished("openapi/generated/api.github.com.json");
  // GitHub sends null for the lines of an outdated comment, as its webhook description says; this one omits that.
  document.components.schemas["pull-request-review-comment"].properties.line.nullable = true;
  // It sends null for a label with no description, too, as the description says everywhere but in this list.
  document.components.schemas["pull-request-simple"].properties.labels.items.properties.description.nullable =
    true;
  // An installation's account is a user or an enterprise; the description asks for both at once.
  const { account } = document.components.schemas.installation.properties;
  account.anyOf = account.allOf;
  delete account.allOf;
  return createValidator(Ajv, document);
});
const webhooks = once(() =>
  createValidator(Ajv2020, readPublished("openapi-webhooks/generated/api.github.com.json")),
);
const graphqlSchema = once(() => {
  const introspection = readPublished("graphql-schema/schema.json");
  return buildClientSchema(introspection.data ?? introspection, { assumeValid: true });
});

/** Most literal first, so that `/issues/comments/{id}` wins over `/issues/{number}/{anything}`. */
const routes = once(() => {
  const slashes = /\{(path|ref|branch|basehead)\}/g;
  const literalLength = ({ template }) => template.replaceAll(/\{.*?\}/g, "").length;
  return Object.entries(rest().document.paths)
    .map(([template, operations]) => {
      const source = template
        .replace("/{path}", "(/.*)?")
        .replaceAll(slashes, ".+")
        .replaceAll(/\{.*?\}/g, "[^/]+");
      return { template, operations, end: template.split("}").at(-1), pattern: new RegExp(`^${source}$`) };
    })
    .sort((a, b) => literalLength(b) - literalLength(a));
});

/** The description allows any key. GitHub ignores keys that it does not name, so they are probably misspelt. */
function findUnknownKeys(schema, value, path = "") {
  if (value === null || typeof value !== "object") return [];
  const variants = (node) => {
    const plain = rest().resolve(node);
    return [
      plain,
      ...[plain.oneOf, plain.anyOf, plain.allOf].flatMap((list) => list?.flatMap(variants) ?? []),
    ];
  };
  const all = variants(schema);
  const open = all.every((each) => !each.properties) || (!all[0].properties && all[0].additionalProperties);
  return Object.entries(value).flatMap(([key, child]) => {
    const described = all.flatMap(
      (each) => (Array.isArray(value) ? each.items : each.properties?.[key]) ?? [],
    );
    if (described.length > 0) return findUnknownKeys({ anyOf: described }, child, `${path}/${key}`);
    return open || Array.isArray(value) ? [] : [`${path}/${key} is not a key that GitHub knows`];
  });
}

const getJsonSchema = (part) => rest().resolve(part)?.content?.["application/json"]?.schema;

function checkRequest(operation, { query = {}, requestBody }) {
  const parameters = (operation.parameters ?? []).map(rest().resolve).filter((each) => each.in === "query");
  const errors = Object.entries(query).flatMap(([name, value]) => {
    const parameter = parameters.find((each) => each.name === name);
    if (!parameter) return [`?${name} is not a parameter that GitHub knows`];
    return (parameter.schema.enum?.includes(value) ?? true) ? [] : [`?${name} cannot be ${value}`];
  });
  const schema = getJsonSchema(operation.requestBody);
  if (requestBody === undefined)
    return operation.requestBody?.required ? [...errors, "needs a body"] : errors;
  if (!schema) return Object.keys(requestBody ?? {}).length > 0 ? [...errors, "takes no body"] : errors;
  return [...errors, ...rest().check(schema, requestBody), ...findUnknownKeys(schema, requestBody)];
}

const anyError = { type: "object", required: ["message"], properties: { message: { type: "string" } } };

function checkReply(operation, { status, responseBody }) {
  if (responseBody?.message === NOT_SERVED) return ["is not served by the local GitHub"];
  if (status === 500 && responseBody?.documentation_url) return [`crashed: ${responseBody.message}`];
  // A gateway's error has no set form, and any route can redirect or refuse without the description saying so.
  // Status 0 is a connection that was reset.
  if (status >= 500 || status === 0 || status === 304) return [];
  const described = operation.responses[status];
  if (status >= 300)
    return rest().check(getJsonSchema(described) ?? anyError, responseBody ?? { message: "" });
  if (!described) return ["is not a status of this route"];
  const raw = operation.operationId === "repos/get-content" && typeof responseBody !== "object";
  const schema = getJsonSchema(described) ?? described.content?.["text/html"]?.schema;
  if (!schema) return responseBody === undefined ? [] : ["has a body"];
  return raw ? [] : rest().check(schema, responseBody);
}

function checkQuery({ requestBody, responseBody }) {
  try {
    const errors = validate(graphqlSchema(), parse(requestBody.query)).map(({ message }) => message);
    // With no `data` at all, the local GitHub could not even start the query: its schema lacks a field, or a variable is missing.
    const limited = responseBody?.errors?.[0]?.type === "RATE_LIMITED";
    const refused = responseBody?.errors && responseBody.data === undefined && !limited;
    return errors.length === 0 && refused ? responseBody.errors.map(({ message }) => message) : errors;
  } catch (error) {
    return [error.message];
  }
}

function findOperation({ method, path }) {
  // GitHub redirects renamed repositories to `/repositories/ID`, which its description leaves out.
  const named = path.replace(/^\/repositories\/\d+/, "/repos/owner/repo");
  const verb = method.toLowerCase();
  const route = routes().find(
    ({ end, pattern, operations }) => named.endsWith(end) && operations[verb] && pattern.test(named),
  );
  return route?.operations[verb];
}

function checkExchange(exchange) {
  const { method, path, status } = exchange;
  const about = (part, errors) => errors.map((error) => `${method} ${path} ${part}: ${error}`);
  if (method === "POST" && path === "/graphql") return about("query", checkQuery(exchange));
  const operation = findOperation(exchange);
  if (!operation) return about("request", ["GitHub has no such route"]);
  return [
    ...about("request", checkRequest(operation, exchange)),
    ...about(`reply ${status}`, checkReply(operation, exchange)),
  ];
}

function checkDelivery({ event, payload }) {
  const name = [event, payload.action].filter(Boolean).join("-").replaceAll("_", "-");
  // The newest events are only in the description of the REST API.
  const source = webhooks().document.webhooks[name] ? webhooks() : rest();
  const described = (source.document.webhooks ?? source.document["x-webhooks"])[name];
  const schema = described?.post.requestBody.content["application/json"].schema;
  const errors = schema ? source.check(schema, payload) : ["GitHub has no such event"];
  return errors.map((error) => `webhook ${name}: ${error}`);
}

/** Every way in which the recorded requests, replies, queries and webhooks differ from GitHub's. */
export function findApiMismatches({ exchanges, deliveries }) {
  return [...new Set([...exchanges.flatMap(checkExchange), ...deliveries.flatMap(checkDelivery)])];
}
