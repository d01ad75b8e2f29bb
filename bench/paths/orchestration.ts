import { asTool, createAgent, type Edge, graph, type Model, swarm } from "haltwise";
import { allAtOnce, call, look, modelOf, NO_LIMIT, oneByOne, talker, times } from "./cast.ts";
import { check, checkRun, type Path } from "./measure.ts";

const worker = createAgent({ model: talker(20) });

function graphPath(name: string, link: (names: string[]) => Edge[]): Path {
  return {
    name,
    unit: "nodes",
    size: 20,
    prepare(size) {
      const names = times(size, String);
      const nodes = Object.fromEntries(names.map((each) => [each, worker]));
      const agent = graph({ nodes, entry: "0", edges: link(names), limit: NO_LIMIT });
      return async () => {
        const state = await agent.run("Go");
        checkRun(state, 0);
        check(state.turns === size, "each node ran once");
      };
    },
  };
}

function delegationPath(name: string, model: typeof oneByOne): Path {
  return {
    name,
    unit: "calls",
    size: 20,
    prepare(calls) {
      const agent = createAgent({
        model: model(calls, (index) => call("delegate", { task: `Task ${index}` })),
        tools: [asTool(worker, { name: "delegate", description: "Pass on a task", parallel: true })],
        limit: NO_LIMIT,
      });
      return async () => checkRun(await agent.run("Go"), calls);
    },
  };
}

export const orchestrationPaths: Path[] = [
  graphPath("A graph, in a chain", (names) => names.slice(1).map((to, at) => ({ from: String(at), to }))),
  graphPath("A graph that fans out and joins", (names) =>
    names.slice(2).flatMap((name) => [
      { from: "0", to: name },
      { from: name, to: "1" },
    ]),
  ),
  {
    name: "A swarm of two",
    unit: "handoffs",
    size: 20,
    prepare(handoffs) {
      let made = 0;
      // Each agent looks at a new page first, so that the swarm is not stopped for going nowhere.
      const passingTo = (to: string): Model =>
        modelOf(() =>
          made++ < handoffs ? [call("look", { page: made }), call("handoff", { to, message: "Yours." })] : [],
        );
      const agents = {
        a: createAgent({ model: passingTo("b"), tools: [look] }),
        b: createAgent({ model: passingTo("a"), tools: [look] }),
      };
      const agent = swarm({ agents, entry: "a", limit: NO_LIMIT });
      return async () => {
        made = 0;
        checkRun(await agent.run("Go"), 2 * handoffs);
      };
    },
  },
  delegationPath("`asTool`, a call a turn", oneByOne),
  delegationPath("`asTool`, one parallel batch", allAtOnce),
];
