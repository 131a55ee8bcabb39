/** Runs the real `flameline view` on a file. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

export function fixture(name) {
  return resolve(ROOT, "tests/fixtures", name);
}

export async function startServer(file) {
  const binary = process.env.FLAMELINE ?? resolve(ROOT, "build/flameline");
  const child = spawn(binary, ["view", file, "--port", "0", "--no-browser"]);
  let errors = "";
  child.stderr.on("data", (chunk) => (errors += chunk));
  await once(child, "spawn");
  const exited = once(child, "close");
  const stop = async () => {
    child.kill();
    await exited;
  };
  let url;
  for await (const line of createInterface({ input: child.stdout })) {
    url ??= line.trim();
    if (line.startsWith("ready")) return { url, stop };
  }
  await exited;
  throw new Error(`flameline ended before it was ready: ${errors}`);
}
