export { ConfigError } from "./error.ts";
export { type Config, loadConfig } from "./load.ts";
export type { LoadConfigOptions } from "./names.ts";
