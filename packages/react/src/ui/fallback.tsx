import { Component, type ReactNode } from "react";

interface FallbackProps {
  to: ReactNode;
  /** The children get another try when this changes. */
  input: unknown;
  children: ReactNode;
}

/** Shows `to` if the children throw. A stored message that broke the page would break it at every reload. */
export class Fallback extends Component<FallbackProps, { failed: boolean; input?: unknown }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  static getDerivedStateFromProps({ input }: FallbackProps, state: { input?: unknown }): object | null {
    return input === state.input ? null : { failed: false, input };
  }

  override render(): ReactNode {
    return this.state.failed ? this.props.to : this.props.children;
  }
}
