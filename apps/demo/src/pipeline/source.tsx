import { type AgentRun, useRunView } from "haltwise/react";
import type { ReactNode } from "react";
import yaml from "./pipeline.yaml?raw";

/** The file in blocks, each of which starts at a key of the first or second level. */
const BLOCKS = yaml.split(/^(?= {0,2}\w)/m);

/** Splitting on a group puts the keys at the odd places. */
const withKeys = (text: string): ReactNode =>
  text.split(/(\w+:(?=\s))/).map((piece, at) => (at % 2 ? <b key={piece + String(at)}>{piece}</b> : piece));

/** The YAML file, with the agent that is at work marked. */
export function Source({ run }: { run: AgentRun }): ReactNode {
  const { inner } = useRunView(run);
  const statusOf = (block: string) => inner.find(({ name }) => block.startsWith(`  ${name}:`))?.status;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <pre className="source" tabIndex={0}>
      {BLOCKS.map((block) => (
        <span key={block} data-status={statusOf(block)}>
          {withKeys(block)}
        </span>
      ))}
    </pre>
  );
}
