/** Tokens, with cached and reasoning tokens included. `dollars` is there when the model has a `price`. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  dollars?: number;
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  const sum: Usage = {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
  };
  if (a.dollars !== undefined || b.dollars !== undefined) sum.dollars = (a.dollars ?? 0) + (b.dollars ?? 0);
  return sum;
}
