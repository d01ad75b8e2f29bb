// One sample of one contestant on one case, in a process of its own.
const [workload, name, contestant] = process.argv.slice(2);
globalThis.fetch = () => Promise.reject(new Error("the real fetch is off: use the injected one"));

const { cases, measure } = await import(`../workloads/${workload}.mjs`);
const sample = await measure(contestant, cases[name]).catch((error) => ({
  error: String(error?.message ?? error).split("\n")[0],
}));
process.send(sample ?? { skipped: true }, () => process.exit());
