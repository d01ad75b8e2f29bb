import { createAnthropic } from "@ai-sdk/anthropic";
import Anthropic from "@anthropic-ai/sdk";
import { fromAiSdk } from "haltwise/ai-sdk";
import { anthropic } from "haltwise/anthropic";
import { fakeAnthropic } from "haltwise/testing";

anthropic({ model: "claude", client: new Anthropic() });
anthropic({ model: "claude", fetch });
new Anthropic({ fetch: fakeAnthropic([]).fetch });
fromAiSdk(createAnthropic()("claude-sonnet-4-6"));
// @ts-expect-error A name is not a model.
fromAiSdk("openai/gpt-6-sol");
