export { type SqlQuery, sqlStore } from "../stores/sql.ts";
export { createAgUiHandler } from "./ag-ui/handler.ts";
export { createHandler, threadIdOf } from "./handler.ts";
export type { Handler } from "./http.ts";
export { type Access, type Grant, type HandlerOptions, threadKey } from "./live-threads.ts";
export { createProxy, type ProxyOptions } from "./proxy.ts";
export type { RemoteCommand } from "./wire.ts";
