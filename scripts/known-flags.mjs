// Renews the list of the control plane's flags from the programs that the local cloud runs.
import { writeFileSync } from 'node:fs';
import { loadSource } from './load-source.mjs';

const { flagsInHelp } = await loadSource('test/spec/flags-in-help.ts');
const file = new URL('../lib/spec/checks/known-flags.json', import.meta.url);
writeFileSync(file, `${JSON.stringify(await flagsInHelp(), null, 2)}\n`);
