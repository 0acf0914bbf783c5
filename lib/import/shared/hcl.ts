// Reads a Terraform variables file with HashiCorp's own parser.

import { fileError, type Path } from '../../spec/problems';
import type { SourceDocument } from '../../spec/read/documents';
import { LIMITS } from '../../spec/values/limits';
import { isMapping } from '../../spec/values/mapping';

/** The parser recurses, and cannot be stopped once it runs. */
function checkDepth(text: string): void {
  let depth = 0;
  for (const [bracket] of text.matchAll(/[[\]{}()]/g)) {
    depth = Math.max(0, depth + ('[{('.includes(bracket) ? 1 : -1));
    if (depth > LIMITS.depth) throw fileError(`brackets are nested deeper than the limit of ${LIMITS.depth} levels`);
  }
}

/** The parser gives no positions, so this finds each key in turn. */
function lineOf(lines: string[], path: Path): number {
  let at = 0;
  for (const key of path) {
    const found = lines.findIndex((line, index) => index >= at && /^\s*"?([\w-]+)/.exec(line)?.[1] === key);
    if (found >= 0) at = found;
  }
  return at + 1;
}

/** Terraform 0.11 took `master { … }` for `master = { … }`. The parser gives such a block as a list of one. */
function unwrapBlocks(value: Record<string, unknown>, text: string): Record<string, unknown> {
  const blocks = new Set([...text.matchAll(/^[ \t]*([\w-]+)[ \t]*\{/gm)].map(([, name]) => name));
  return Object.fromEntries(
    Object.entries(value).map(([key, child]) =>
      blocks.has(key) && Array.isArray(child) && child.length === 1 && isMapping(child[0])
        ? [key, unwrapBlocks(child[0], text)]
        : [key, child],
    ),
  );
}

export async function readHcl(text: string): Promise<SourceDocument> {
  checkDepth(text);
  // The parser stops at a space after `<<EOF`, which nobody can see.
  const lines = text.split('\n').map((line) => line.trimEnd());
  // Loading it compiles a WebAssembly program, which no other format should wait for.
  const { parse } = await import('@cdktf/hcl2json');
  const value = await parse('input', `${lines.join('\n')}\n`).catch((error: Error) => {
    // What follows the summary may quote the file, and so a secret.
    const [, line, summary] = /input:(\d+),[\d,-]+: ([A-Za-z -]+);/.exec(error.message) ?? [];
    throw fileError(`this is not valid HCL${summary ? `: ${summary}` : ''}`, Number(line));
  });
  return {
    value: unwrapBlocks(value, text),
    position: 1,
    lineOf: (path) => lineOf(lines, path),
    spellingOf: () => undefined,
    warnings: [],
  };
}
