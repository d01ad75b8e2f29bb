import type { Store } from "haltwise";
import { storeSuite } from "haltwise/testing";

/** Runs the store suite where there is no test runner. Gives "passed" or the failure, for each test. */
export async function runSuite(emptyStore: (index: number) => Store | Promise<Store>): Promise<string[]> {
  const results: string[] = [];
  for (const [index, { name, run }] of storeSuite().entries()) {
    const store = await emptyStore(index);
    results.push(
      await run(store).then(
        () => "passed",
        (error) => `${name}: ${error}`,
      ),
    );
  }
  return results;
}
