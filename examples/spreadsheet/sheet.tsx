import { allow, allowReadOnly, ask, createAgent, type Model, tool } from "haltwise";
import { useAgentRun } from "haltwise/react";
import { Chat } from "haltwise/react/ui";
import { useState } from "react";
import * as z from "zod";

const COLUMNS = ["A", "B", "C"];
const ROWS = [1, 2, 3, 4, 5, 6];
const cell = z.enum(ROWS.flatMap((row) => COLUMNS.map((column) => column + row)));
const SAMPLE = { A1: "Rent", B1: "900", A2: "Food", B2: "350", A3: "Travel", B3: "120" };

export function Sheet({ model }: { model: Model }) {
  const [cells, setCells] = useState<Record<string, string>>(SAMPLE);
  const write = (cell: string, value: string) => setCells((cells) => ({ ...cells, [cell]: value }));

  // Each step uses the newest render's agent, so the tools and rules may close over state.
  const agent = createAgent({
    model,
    system: "You edit a spreadsheet. It has no formulas, so work values out yourself.",
    tools: [
      tool({
        name: "read_sheet",
        description: "Read every cell",
        input: z.object({}),
        readOnly: true,
        run: () => cells,
      }),
      tool({
        name: "set_cell",
        description: "Write a value to one cell",
        input: z.object({ cell, value: z.string() }),
        run: ({ cell, value }) => write(cell, value),
      }),
    ],
    // Filling an empty cell is allowed. Overwriting one needs a yes.
    permissions: [allowReadOnly(), allow("set_cell"), ask("set_cell", ({ cell }) => Boolean(cells[cell]))],
  });
  const run = useAgentRun(agent);

  return (
    <>
      <table>
        <thead>
          <tr>
            <td />
            {COLUMNS.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {ROWS.map((row) => (
            <tr key={row}>
              <th>{row}</th>
              {COLUMNS.map((column) => column + row).map((cell) => (
                <td key={cell}>
                  <input
                    aria-label={cell}
                    value={cells[cell] ?? ""}
                    onChange={({ target }) => write(cell, target.value)}
                  />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <Chat run={run} accept={false} empty={<p>Try “Add up column B”.</p>} />
    </>
  );
}
