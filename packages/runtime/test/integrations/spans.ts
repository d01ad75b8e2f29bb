import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-base";
import { tracing } from "haltwise/otel";

/** A tracing hook on the real SDK, with what it has exported. */
export function traced(options = {}) {
  const exporter = new InMemorySpanExporter();
  const unended = new Set();
  const counter = {
    onStart: (span) => unended.add(span),
    onEnd: (span) => unended.delete(span),
    forceFlush: async () => {},
    shutdown: async () => {},
  };
  const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter), counter] });
  const tracer = provider.getTracer("test");
  const spans = () => exporter.getFinishedSpans();
  const parentOf = (span) =>
    spans().find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId);

  function outline(parent, indent) {
    return spans()
      .filter((span) => parentOf(span) === parent)
      .flatMap((span) => {
        const { attributes } = span;
        const outcome =
          attributes["haltwise.stop.by"] ??
          attributes["haltwise.run.status"] ??
          attributes["haltwise.call.status"] ??
          attributes["gen_ai.response.finish_reasons"];
        return [`${indent}${span.name}: ${outcome}`, ...outline(span, `${indent}  `)];
      });
  }

  return {
    hook: tracing({ tracer, ...options }),
    tracer,
    spans,
    parentOf,
    unended,
    named: (name) => spans().find((span) => span.name === name),
    /** Each span with its outcome, indented under its parent. */
    outline: () => outline(undefined, ""),
    text: () =>
      JSON.stringify(
        spans().map(({ name, attributes, status, events }) => [name, attributes, status, events]),
      ),
  };
}
