export { sanitizeToolNames } from "./sanitize-tool-names.ts";
export { stopWhenStuck } from "./stop-when-stuck.ts";
