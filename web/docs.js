/** The API page: Swagger UI on the server's OpenAPI schema. */

/** @typedef {{SwaggerUIBundle?: (options: object) => unknown}} SwaggerGlobals */

const schema = await (await fetch("openapi.json")).json();
// "Try it out" must keep the path prefix of a reverse proxy, which only the page knows.
const servers = [{ url: new URL(".", document.baseURI).href.replace(/\/$/, "") }];

/** @type {SwaggerGlobals} */ (window).SwaggerUIBundle?.({
  dom_id: "#reference",
  spec: { ...schema, servers },
  deepLinking: true,
  validatorUrl: null, // the default is a service on another host
});
