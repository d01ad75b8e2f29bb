import {
  type Alias,
  type ErrorCode,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseDocument,
  type YAMLMap,
} from "yaml";
import { blaming, ConfigError, type Path, quote, type Refuse, showPath, unknownName } from "./error.ts";

const MAX_LENGTH = 500_000;
const MAX_DEPTH = 100;
const MAX_ALIASES = 5000;
/** With every alias written out. */
const MAX_VALUES = 100_000;

const TOO_DEEP = `The file is nested more than ${MAX_DEPTH} levels deep.`;
const REWORDED: Partial<Record<ErrorCode, string>> = {
  MULTIPLE_DOCS: "The file holds a second document. Keep one.",
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

type RefuseNode = (node: unknown, path: Path, problem: string, cause?: unknown) => never;
type Targets = ReadonlyMap<Alias, Node>;

const keyOf = ({ key }: Pair): string => String(isScalar(key) ? (key.value ?? "") : key);
const isMerge = ({ key }: Pair): boolean => isScalar(key) && key.source === "<<" && key.type === "PLAIN";

/** The data of a YAML file, with a way to blame any part of it by its line. */
export function readSource(given: string): { data: unknown; refuse: Refuse } {
  // The library takes a byte-order mark for indentation, and a lone carriage return for no line break.
  const text = given.replace(/^\uFEFF/, "").replace(/\r(?!\n)/g, "\n");
  const lineCounter = new LineCounter();
  function fail(offset: number, path: Path, problem: string, cause?: unknown): never {
    const { line, col } = lineCounter.linePos(offset);
    // Text pasted from a page often has one, and no editor shows it.
    const hint = /(^ *|[:,-])\u00a0/.test(text.split("\n", line).at(-1) ?? "")
      ? " This line has a no-break space where YAML needs a plain one."
      : "";
    throw new ConfigError(problem + hint, { line: line || 1, column: col || 1, path: showPath(path), cause });
  }
  const refuseNode: RefuseNode = (node, ...rest) => fail((isNode(node) && node.range?.[0]) || 0, ...rest);

  if (text.length > MAX_LENGTH) {
    fail(0, [], `The file has ${text.length} characters, and the limit is ${MAX_LENGTH}. Split it up.`);
  }
  // The library's own check for repeated keys takes quadratic time, and does not name the key.
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false });
  // A warning, as for the tag in `!env KEY`, means that a value would be read as its author did not mean it.
  const [fault] = [...document.errors, ...document.warnings];
  if (fault)
    fail(fault.pos[0], [], REWORDED[fault.code] ?? `The YAML cannot be read. ${fault.message}.`, fault);
  const targets = inspect(document.contents, refuseNode);
  const refuse: Refuse = (path, ...rest) =>
    refuseNode(locate(document.contents, path, targets), path, ...rest);
  return { data: blaming(refuse, [], () => document.toJS({ maxAliasCount: -1 })), refuse };
}

/**
 * Measures a document without expanding it, and gives the node behind each alias. The library's own limit
 * counts uses and not size, so it would refuse a hundred agents that share one small list.
 */
function inspect(root: unknown, refuse: RefuseNode): Targets {
  const anchors = new Map<string, Node>();
  const sizes = new Map<Node, number>();
  const targets = new Map<Alias, Node>();
  let total = 0;

  function follow(alias: Alias, path: Path): number {
    const target = anchors.get(alias.source);
    if (!target) {
      const cure = "Define it further up, or put text that starts with * in quotes.";
      refuse(alias, path, unknownName("anchor", alias.source, [...anchors.keys()], cure));
    }
    if (targets.set(alias, target).size > MAX_ALIASES) {
      refuse(alias, path, `The file has more than ${MAX_ALIASES} aliases. Split it up.`);
    }
    return sizes.get(target) ?? refuse(alias, path, `The alias *${alias.source} is inside its own anchor.`);
  }

  function measure(node: unknown, path: Path): void {
    if (!isNode(node)) return;
    if (path.length > MAX_DEPTH) refuse(node, [], TOO_DEEP);
    const before = total;
    total += isAlias(node) ? follow(node, path) : 1;
    if (total > MAX_VALUES) {
      refuse(node, path, `With its aliases written out, the file has more than ${MAX_VALUES} values.`);
    }
    if (node.anchor) anchors.set(node.anchor, node);
    const keys = new Set<string>();
    for (const [index, item] of isCollection(node) ? node.items.entries() : []) {
      if (isPair(item)) measurePair(item, path, keys);
      else measure(item, [...path, index]);
    }
    if (node.anchor) sizes.set(node, total - before);
  }

  function measurePair(pair: Pair, outer: Path, keys: Set<string>): void {
    if (!isScalar(pair.key)) {
      refuse(pair.key, outer, "A key must be plain text. Put text that starts with { or [ in quotes.");
    }
    const key = isMerge(pair) ? "<<" : keyOf(pair);
    const path = [...outer, key];
    if (key === "__proto__") refuse(pair.key, path, 'A key cannot be "__proto__". Choose another name.');
    if (keys.has(key) && !isMerge(pair))
      refuse(pair.key, path, `The key ${quote(key)} appears twice. Keep one.`);
    keys.add(key);
    measure(pair.key, path);
    measure(pair.value, path);
  }

  measure(root, []);
  return targets;
}

/** The key or list item at `path`, or the nearest one above it that is there. It follows aliases and merges. */
function locate(root: unknown, path: Path, targets: Targets): unknown {
  const resolve = (node: unknown): unknown => (isAlias(node) ? targets.get(node) : node);

  function findPair(map: YAMLMap, key: PropertyKey): Pair | undefined {
    let found = map.items.find((pair) => keyOf(pair) === key);
    for (const merged of map.items.filter(isMerge).map(({ value }) => resolve(value))) {
      for (const other of isSeq(merged) ? merged.items.map(resolve) : [merged]) {
        if (isMap(other)) found ??= findPair(other, key);
      }
    }
    return found;
  }

  let mark = root;
  let node = root;
  for (const step of path) {
    const parent = resolve(node);
    const pair = isMap(parent) ? findPair(parent, step) : undefined;
    node = isSeq(parent) ? parent.items[Number(step)] : pair?.value;
    mark = pair?.key ?? node ?? mark;
  }
  return mark;
}
