/** Renders the server's OpenAPI description as a reference page. */

import { byId, element } from "./dom.js";

/** @typedef {Record<string, any>} Spec Any object of an OpenAPI document. */

const BOUNDS = {
  minimum: "≥",
  exclusiveMinimum: ">",
  maximum: "≤",
  exclusiveMaximum: "<",
  default: "default",
};

/** @param {Spec} api */
function render(api) {
  const types = api.components?.schemas ?? {};
  const routes = Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, method, path })),
  );
  byId("contents").replaceChildren(
    ...routes.map((route) => element("a", { href: `#${route.operationId}` }, ...signature(route))),
    element("a", { href: "#types" }, "Types"),
  );
  byId("reference").replaceChildren(
    element("h2", {}, `${api.info.title} ${api.info.version}`),
    ...prose(api.info.description),
    ...routes.map((route) => routeSection(route, api)),
    element("h2", { id: "types" }, "Types"),
    ...Object.entries(types).map(([name, type]) =>
      element(
        "section",
        { id: `type-${name}` },
        element("h3", {}, element("code", {}, name)),
        ...prose(type.description),
        ...(type.properties ? table("", fields(type)) : [element("p", {}, ...typeName(type))]),
      ),
    ),
  );
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

/** @param {Spec} route */
function signature({ method, path }) {
  const badge = element("span", { className: `method ${method}` }, method.toUpperCase());
  return [badge, element("code", {}, path)];
}

/**
 * @param {Spec} route
 * @param {Spec} api
 */
function routeSection(route, api) {
  /** @type {Spec[]} */
  const [parameters, security] = [route.parameters ?? [], route.security ?? []];
  const secrets = security.flatMap(Object.keys).map((/** @type {string} */ name) => {
    const { name: header = "Authorization", description } = api.components.securitySchemes[name];
    return row(header, "header", { type: "string" }, description);
  });
  const given = parameters.map((/** @type {Spec} */ { name, required, schema, ...rest }) =>
    row(name, required ? `${rest.in}, required` : rest.in, schema, rest.description),
  );
  const answers = Object.entries(route.responses ?? {}).map(([status, answer]) =>
    row(status, "", schemaOf(answer), answer.description),
  );
  return element(
    "section",
    { id: route.operationId },
    element("h3", {}, ...signature(route)),
    ...prose(route.summary),
    ...prose(route.description),
    ...table("Parameters", [...secrets, ...given]),
    ...table("Body", fields(resolved(schemaOf(route.requestBody), api))),
    ...table("Answers", answers),
  );
}

/** @param {Spec | undefined} message A request's body, or an answer. */
function schemaOf(message) {
  return Object.values(message?.content ?? {})[0]?.schema ?? {};
}

/**
 * The type that a schema refers to, also where it may be null.
 * @param {Spec} schema
 * @param {Spec} api
 */
function resolved(schema, api) {
  const reference = schema.$ref ?? schema.anyOf?.[0].$ref;
  return reference ? api.components.schemas[reference.split("/").pop()] : schema;
}

/** @param {Spec} type */
function fields({ properties = {}, required = [] }) {
  return Object.entries(properties).map(([name, schema]) =>
    row(name, required.includes(name) ? "required" : "", schema, schema.description),
  );
}

/**
 * @param {string} name
 * @param {string} note
 * @param {Spec} schema
 * @param {string | undefined} description
 */
function row(name, note, schema, description) {
  const merged = Object.assign({}, ...(schema.anyOf ?? []), schema);
  const bounds = Object.entries(BOUNDS)
    .filter(([key]) => (merged[key] ?? "") !== "")
    .map(([key, sign]) => `${sign} ${spelled(merged[key])}`);
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, element("code", {}, name), element("small", {}, note)),
    element("td", {}, ...typeName(schema), element("small", {}, bounds.join(", "))),
    element("td", {}, ...prose(description)),
  );
}

/**
 * A bound or a default. JavaScript would round a limit such as 2⁶⁴ to other digits.
 * @param {unknown} value
 */
function spelled(value) {
  return Number.isInteger(value) ? BigInt(Number(value)).toString() : JSON.stringify(value);
}

/**
 * @param {Spec} schema
 * @returns {(Node | string)[]}
 */
function typeName(schema) {
  /** @type {(schemas: Spec[], between: string) => (Node | string)[]} */
  const joined = (schemas, between) => schemas.flatMap((s) => [between, ...typeName(s)]).slice(1);
  const name = schema.$ref?.split("/").pop();
  if (name) return [element("a", { href: `#type-${name}` }, name)];
  if (schema.anyOf ?? schema.oneOf) return joined(schema.anyOf ?? schema.oneOf, " or ");
  if (schema.enum)
    return [schema.enum.map((/** @type {unknown} */ v) => JSON.stringify(v)).join(" or ")];
  if ("const" in schema) return [JSON.stringify(schema.const)];
  if (schema.prefixItems) return ["[", ...joined(schema.prefixItems, ", "), "]"];
  if (schema.items) return ["[", ...typeName(schema.items), ", …]"];
  return [schema.type ?? ""];
}

/**
 * @param {string} caption
 * @param {HTMLElement[]} rows
 */
function table(caption, rows) {
  const body = element("tbody", {}, ...rows);
  return rows.length ? [element("table", {}, element("caption", {}, caption), body)] : [];
}

/** Paragraphs, with `code` set as code. */
function prose(text = "") {
  return (text ? text.split(/\n\s*\n/) : []).map((paragraph) => {
    const pieces = paragraph.split("`").map((s, i) => (i % 2 ? element("code", {}, s) : s));
    return element("p", {}, ...pieces);
  });
}

try {
  const response = await fetch("openapi.json");
  if (!response.ok) throw new Error(`the server answered with status ${response.status}`);
  render(await response.json());
} catch (error) {
  const cause = error instanceof Error ? error.message : error;
  byId("reference").replaceChildren(element("p", {}, `Cannot read openapi.json: ${cause}.`));
}
