// Loads a function's bundle with the code that V8 compiled for an earlier process, which halves a cold start.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { Script } from 'node:vm';

export interface Loaded {
  exports: Record<string, unknown>;
  /** Stores what has been compiled so far for later processes, unless that has been done. */
  shareCompiled?(): void;
}

export function loadBundle(filename: string): Loaded {
  const require = createRequire(filename);
  const source = readFileSync(filename, 'utf8');
  // Node.js 20 cannot run an `import()` in stored code.
  if (/\bimport\(/.test(source)) return { exports: require(filename) };

  const cache = `${filename}.v8`;
  const wrapped = `(function (exports, require, module, __filename, __dirname) {${source}\n})`;
  const script = new Script(wrapped, { filename, cachedData: existsSync(cache) ? readFileSync(cache) : undefined });
  const module = { exports: {} };
  script.runInThisContext()(module.exports, require, module, filename, dirname(filename));
  return {
    exports: module.exports,
    shareCompiled(): void {
      if (existsSync(cache)) return;
      // Under another name first, since this process may be killed at any moment.
      writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
      renameSync(`${cache}.${process.pid}`, cache);
    },
  };
}
