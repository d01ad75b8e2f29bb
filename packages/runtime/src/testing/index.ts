export { fakeAnthropic } from "./fake-anthropic.ts";
export type { AnthropicBlock, AnthropicRequestBody } from "./fake-anthropic-rules.ts";
export { type ChatRequestBody, fakeChatCompletions } from "./fake-chat.ts";
export { fakeResponses, type ResponsesRequestBody } from "./fake-responses.ts";
export type { FakeApi, FakeOptions } from "./fake-server.ts";
export { type Script, type ScriptedCall, type ScriptedReply, scriptedModel } from "./scripted-model.ts";
export { type StoreTest, storeSuite } from "./store-suite.ts";
