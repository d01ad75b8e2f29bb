import { anthropic } from "haltwise/anthropic";
import { fakeAnthropic } from "haltwise/testing";
import { afterEach, expect, test, vi } from "vitest";
import { extract } from "./extract.ts";
import { standIn } from "./stand-in.ts";

afterEach(() => vi.restoreAllMocks());

async function post(body, script = standIn) {
  const api = fakeAnthropic(script);
  const model = anthropic({ model: "claude-sonnet-5-6", fetch: api.fetch, price: { input: 2, output: 10 } });
  const response = await extract(new Request("http://localhost", { method: "POST", body }), model);
  return { status: response.status, modelCalls: api.requests.length, ...(await response.json()) };
}

test("a receipt comes back as its fields, with what they cost", async () => {
  const { receipt, dollars } = await post("Corner Cafe\nTotal 4.50 EUR");
  expect(receipt).toEqual({ merchant: "[stand-in] Corner Cafe", total: 4.5, currency: "EUR" });
  expect(dollars).toBeGreaterThan(0);
  expect(dollars).toBeLessThan(0.01);
});

test("an answer that never fits the schema is refused, with the field at fault", async () => {
  expect(await post("Hello")).toMatchObject({
    status: 422,
    modelCalls: 3,
    error: expect.stringContaining("total"),
  });
});

test("a text that would pass the cap never reaches the model", async () => {
  const reply = await post("Milk 1.00 EUR\n".repeat(3000));
  expect(reply).toMatchObject({ status: 422, modelCalls: 0, error: expect.stringContaining("$0.01") });
});

test("corrections count towards the cap", async () => {
  const reply = await post("Hello", () => ({ text: "{}", usage: { outputTokens: 900 } }));
  expect(reply).toMatchObject({ status: 422, modelCalls: 1, error: expect.stringContaining("$0.01") });
});

test("an empty body is the caller's mistake", async () => {
  expect(await post(" ")).toMatchObject({ status: 400, modelCalls: 0 });
});

test("the provider's error is logged, and kept from the caller", async () => {
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  expect(await post("Hello", [new Error("No credit")])).toMatchObject({
    status: 502,
    error: "The model failed.",
  });
  expect(String(logged.mock.calls)).toContain("No credit");
});
