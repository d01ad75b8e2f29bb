import {
  allowReadOnly,
  askEveryTime,
  createAgent,
  type Model,
  type ToolContext,
  ToolError,
  tool,
} from "haltwise";
import * as z from "zod";

export interface Order {
  id: string;
  item: string;
  euros: number;
  refunded: boolean;
}

/** The signed-in customer's orders. The tools can reach no others, whatever the model asks for. */
export interface Account {
  orders(): Order[];
  save(order: Order): void;
}

const listOrders = tool({
  name: "list_orders",
  description: "List the customer's orders",
  input: z.object({}),
  readOnly: true,
  run: (_, { context }: ToolContext<Account>) => context.orders(),
});

const refund = tool({
  name: "refund",
  description: "Refund one order in full",
  input: z.object({ order: z.string(), euros: z.number() }),
  run({ order: id, euros }, { context }: ToolContext<Account>) {
    const order = context.orders().find((order) => order.id === id);
    if (!order) throw new ToolError(`This customer has no order ${id}.`);
    if (order.refunded) throw new ToolError(`Order ${id} was already refunded.`);
    // The customer approved this amount, and may have edited it.
    if (euros !== order.euros) throw new ToolError(`Order ${id} cost €${order.euros}.`);
    context.save({ ...order, refunded: true });
    return `Refunded €${euros} for order ${id}.`;
  },
});

export function supportAgent(model: Model) {
  return createAgent({
    model,
    system: "You help a shop's customers with their orders. Look an order up before you refund it.",
    tools: [listOrders, refund],
    permissions: [allowReadOnly(), askEveryTime("refund")],
  });
}

export type SupportAgent = ReturnType<typeof supportAgent>;
