export { fakeAnthropic } from "./fake-anthropic.ts";
export type { AnthropicBlock, AnthropicRequestBody } from "./fake-anthropic-rules.ts";
export {
  type ChatRequestBody,
  fakeChatCompletions,
  fakeResponses,
  type ResponsesRequestBody,
} from "./fake-openai.ts";
export type { FakeApi, FakeOptions } from "./fake-server.ts";
