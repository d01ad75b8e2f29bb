export { fakeAnthropic } from "./fake-anthropic.ts";
export type { AnthropicBlock, AnthropicRequestBody } from "./fake-anthropic-rules.ts";
export { type ChatRequestBody, fakeChatCompletions } from "./fake-chat.ts";
export { fakeResponses, type ResponsesRequestBody } from "./fake-responses.ts";
export type { FakeApi, FakeOptions } from "./fake-server.ts";
