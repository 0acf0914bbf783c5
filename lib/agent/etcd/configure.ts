import { memberName } from '../base/stored';
import { amendLabel } from './label';
import type { EtcdMachine } from './machine';
import { claimFounding, type Founder, markConfigured, readFounder } from './records';

/** The founder runs `configure`, once in a generation, and the others wait for it. For a member that has its vote. */
export async function configureOnce(
  machine: EtcdMachine,
  generation: number,
  configure: () => Promise<void>,
): Promise<void> {
  const isFounding = (await machine.readLabel())?.founding !== undefined;
  // The founder knows by its volume that it has yet to do this. Anyone else writes a record that is missing as done.
  const read = async (): Promise<Founder | undefined> =>
    (await readFounder(machine, generation)) ??
    claimFounding(machine, generation, isFounding ? 'started' : 'configured');

  const founder = await read();
  const isDue = founder?.member === memberName(machine) ? founder.stage !== 'configured' : isFounding;
  if (isDue) {
    await configure();
    await markConfigured(machine, generation, founder);
  }
  if (isFounding) await amendLabel(machine, { founding: undefined });
  if (isDue || founder?.stage === 'configured') return;
  await machine.wait(
    'the founder to configure the cluster',
    Infinity,
    async () => (await read())?.stage === 'configured',
  );
}
