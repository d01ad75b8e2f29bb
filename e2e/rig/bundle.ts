import { build } from "esbuild";
import { REPOSITORY } from "./process.ts";

/**
 * One ES module from a file and all that it imports. Nothing is polyfilled or left external, so an import
 * of a Node module fails the build.
 */
export async function bundle(file: string, target: "browser" | "workerd"): Promise<string> {
  const { outputFiles } = await build({
    absWorkingDir: REPOSITORY,
    entryPoints: [file],
    bundle: true,
    write: false,
    format: "esm",
    platform: "browser",
    conditions: ["haltwise-source", ...(target === "workerd" ? ["workerd", "worker"] : [])],
    logLevel: "silent",
  });
  return outputFiles.map(({ text }) => text).join("");
}
