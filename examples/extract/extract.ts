import { budget, createAgent, describeStop, type Model, RunError } from "haltwise";
import * as z from "zod";

const receipt = z.object({
  merchant: z.string(),
  total: z.number().nonnegative(),
  currency: z.string().length(3).describe("An ISO 4217 code"),
});

export const refuse = (status: number, error: string): Response => Response.json({ error }, { status });

/** Answers a receipt's text with its fields. The cap of one cent covers retries and corrections too. */
export async function extract(request: Request, model: Model): Promise<Response> {
  const text = await request.text();
  if (!text.trim()) return refuse(400, "Post the text of a receipt.");
  const agent = createAgent({
    model,
    system: "Extract the fields of the receipt that you are given.",
    output: receipt,
    hooks: [budget({ dollars: 0.01, seconds: 20 })],
  });
  try {
    const { answer, stopped, usage } = await agent.run(text, { signal: request.signal });
    if (answer) return Response.json({ receipt: answer, dollars: usage.dollars });
    return refuse(422, describeStop(stopped));
  } catch (error) {
    // The agent has logged the cause, which is not for the caller.
    if (error instanceof RunError) return refuse(502, "The model failed.");
    throw error;
  }
}
