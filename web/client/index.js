/** The package's exports. index.d.ts describes them. */

export { connect } from "./robot.js";
export { ServiceError } from "./wire.js";
