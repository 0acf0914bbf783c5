// Runs once before all tests, so that no test's time-out has to cover a build or a download.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { packageRoot } from '../../lib/package-root';
import {
  ensureCfnLint,
  ensureEtcd,
  ensureHelm,
  ensureKubernetes,
  ensureMoto,
  ensureOpenTofu,
  ensureShellcheck,
} from '../../local-cloud/tools';

export default async function setUp() {
  execFileSync(process.execPath, [join(packageRoot(), 'scripts/build.mjs')], { stdio: 'inherit' });
  const progress = (line: string) => console.error(line);
  await ensureMoto(progress);
  const others = [
    () => ensureKubernetes(undefined, progress),
    ensureEtcd,
    ensureHelm,
    ensureShellcheck,
    ensureCfnLint,
    ensureOpenTofu,
  ];
  // Only the tests that use one of these fail without it, and they say why.
  for (const ensure of others) await ensure(progress).catch((error) => progress(error.message));
}
