import { type Cause, Refusal } from '../../failure';
import { recoverClusters as recover } from '../../operations/recover';
import * as sweeps from '../../operations/sweep/requested';
import { stackSettings } from '../../stack-settings';
import type { Handler } from '../request';

export const getInfo: Handler<'getInfo'> = async ({ requester: { caller } }) => {
  const { name, accountId, region, defaultKubernetesVersion, kubernetesVersions } = stackSettings();
  return { stack: name, accountId, region, defaultKubernetesVersion, kubernetesVersions, caller };
};

export const startSweep: Handler<'startSweep'> = async () => ({ id: await sweeps.startSweep(), status: 'running' });

export const getSweep: Handler<'getSweep'> = async ({ params: { id } }) => {
  const result = await sweeps.readSweep(id);
  if (!result) throw new Refusal(404, 'NoSuchSweep', `There is no sweep ${id}, or not yet.`, '');
  if (result.status !== 'failed') return { id, ...result };
  const hint = "See the Sweep state machine's execution of that name.";
  const error: Cause = { code: 'SweepFailed', message: result.message, hint };
  return { id, status: 'failed', error };
};

export const recoverClusters: Handler<'recoverClusters'> = () => recover();
