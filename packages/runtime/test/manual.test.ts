import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const root = join(import.meta.dirname, "../../..");
const read = (path) => readFileSync(join(root, path), "utf8");
const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

/** The names that a module exports, its types included. */
function exportsOf(file) {
  const source = read(file);
  const all = (pattern) => [...source.matchAll(pattern)].map((match) => match[1]);
  return [
    ...all(/^export (?:async )?(?:function|const|class|interface|type) (\w+)/gm),
    ...all(/^export (?:type )?\{([^}]*)\}/gm).flatMap((list) => list.match(/\w+(?=\s*(,|$))/g) ?? []),
    ...all(/^export \* from "([^"]+)"/gm).flatMap((path) => exportsOf(join(dirname(file), path))),
  ];
}

test("every export is in the manual", () => {
  const entries = Object.values(JSON.parse(read("package.json")).exports).flatMap(
    (entry) => entry["haltwise-source"] ?? [],
  );
  const names = entries.flatMap(exportsOf);
  const words = new Set(pages.flatMap((page) => read(page).match(/\w+/g)));
  expect(names).toContain("createAgent");
  expect(names.filter((name) => !words.has(name))).toEqual([]);
});

test("every link of the manual leads somewhere, and the README leads to every page", () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    [
      ...read(page)
        .replace(/```.*?```|`.*?`/gs, "")
        .matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g),
    ].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
  expect(pages.slice(1).filter((page) => !read("README.md").includes(`(${page})`))).toEqual([]);
});
