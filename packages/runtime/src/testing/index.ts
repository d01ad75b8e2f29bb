export * from "./fakes.ts";
export { type Script, type ScriptedCall, type ScriptedReply, scriptedModel } from "./scripted-model.ts";
export * from "./store-suite.ts";
