export type { EarmarkOptions } from "./options.js";
export { EarmarkPlugin } from "./plugin.js";
