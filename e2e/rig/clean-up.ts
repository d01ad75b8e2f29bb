const pending: (() => unknown)[] = [];

/** Leaves a step for `cleanUp`, which runs after each test. */
export const defer = (step: () => unknown): void => void pending.push(step);

/** Runs the deferred steps, newest first, and goes on past one that fails. */
export async function cleanUp(): Promise<void> {
  const step = pending.pop();
  if (!step) return;
  try {
    await step();
  } finally {
    await cleanUp();
  }
}
