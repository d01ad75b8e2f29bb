import type { Model } from "../loop/model.ts";

/** A model that turns to the next when one is down or overloaded. Each call tries the first again. */
export const fallback = (first: Model, ...others: Model[]): Model => ({
  ...first,
  respond: (request, stream) => first.respond(request, stream),
  fallbacks: [...(first.fallbacks ?? []), ...others.flatMap((model) => [model, ...(model.fallbacks ?? [])])],
});
