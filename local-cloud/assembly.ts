// The synthesized stack with its zipped bundles, kept in the cache until the build or a setting changes.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { zipSync } from 'fflate';
import { synthesize } from '../lib/deploy/cdk';
import { DEFAULT_STACK_NAME, type DeploySettings } from '../lib/deploy/settings';
import { built, packageRoot } from '../lib/package-root';
import { cached, type Progress } from './tools/cache';

// Its own bucket for assets, which leaves `cdk bootstrap` free to run against the local cloud.
export const QUALIFIER = 'local';
const ASSEMBLIES_KEPT = 12;

export interface Assembly {
  template: string;
  /** By their keys in the assets' bucket. */
  zips: Record<string, Buffer>;
}

function filesIn(folder: string): Record<string, Buffer> {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort();
  const files = paths.filter((path) => statSync(join(folder, path)).isFile());
  return Object.fromEntries(files.map((path) => [path, readFileSync(join(folder, path))]));
}

function hashOf(settings: DeploySettings): string {
  const cdk = createRequire(join(packageRoot(), 'package.json')).resolve('aws-cdk-lib/package.json');
  const hash = createHash('sha256').update(JSON.stringify(settings));
  for (const path of [cdk, built('bin/app.js')]) hash.update(readFileSync(path));
  for (const [path, content] of Object.entries(filesIn(built('lambdas')))) hash.update(path).update(content);
  return hash.digest('hex').slice(0, 16);
}

function zipAssets(folder: string): void {
  for (const name of readdirSync(folder).filter((entry) => entry.startsWith('asset.'))) {
    const zip = zipSync(filesIn(join(folder, name)), { level: 0 });
    writeFileSync(join(folder, `${name.slice('asset.'.length)}.zip`), zip);
    rmSync(join(folder, name), { recursive: true });
  }
}

function forgetOldest(parent: string): void {
  const usedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const folders = readdirSync(parent).flatMap((name) => (name.endsWith('.lock') ? [] : [join(parent, name)]));
  for (const folder of folders.sort((a, b) => usedAt(b) - usedAt(a)).slice(ASSEMBLIES_KEPT)) {
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function assemble(settings: DeploySettings, progress?: Progress): Promise<Assembly> {
  const folder = await cached(`stacks/${hashOf(settings)}`, async (target) => {
    progress?.('Synthesizing the stack');
    await synthesize(DEFAULT_STACK_NAME, settings, target, {
      context: { '@aws-cdk/core:bootstrapQualifier': QUALIFIER },
      // The CDK's own check of the template takes as long as the rest. The tests and `slipway deploy` make it.
      env: { CDK_VALIDATION: 'false' },
    });
    zipAssets(target);
  });
  utimesSync(folder, new Date(), new Date());
  forgetOldest(dirname(folder));
  const files = filesIn(folder);
  return {
    template: String(files[`${DEFAULT_STACK_NAME}.template.json`]),
    zips: Object.fromEntries(Object.entries(files).filter(([name]) => name.endsWith('.zip'))),
  };
}
