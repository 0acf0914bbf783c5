// The state that an apply will have stored by the time it judges the machines. It writes nothing.

import { Failure } from '../../failure';
import { KEY_SETTINGS } from '../../protocol/component-settings';
import { etcdVolume } from '../../resources/compute/etcd-volume';
import { launchTemplate, predictVersion } from '../../resources/compute/launch-template';
import { machineConfig, predictConfig } from '../../resources/compute/machine-config';
import { networkInterface } from '../../resources/compute/network-interface';
import { isBehindRotation, isUserCaLost } from '../../resources/identity/pki';
import { loadBalancer } from '../../resources/load-balancer/load-balancer';
import { securityGroup } from '../../resources/network/security-group';
import { together } from '../../resources/shared/pages';
import type { ReadContext, Resource } from '../../resources/shared/resource';

/** What machines are launched with, and AWS names anew if it has to be made again. */
const NAMED_BY_AWS: Resource[] = [securityGroup, networkInterface, etcdVolume, loadBalancer, launchTemplate];

export interface Prediction {
  state: ReadContext['state'];
  /** The keys of those resources that existed, have gone, and will be made again. */
  lost: string[];
}

async function lostKeys(context: ReadContext, resource: Resource): Promise<string[]> {
  let lost = resource.desired(context.cluster).flatMap(({ key }) => (context.state[key]?.id ? [key] : []));
  // One answer that lacks a thing is no proof.
  for (let read = 0; read < 2 && lost.length > 0; read++) {
    const listed = await resource.observe(context);
    lost = lost.filter((key) => !listed.some((seen) => seen.key === key));
  }
  return lost;
}

/** Someone who may not upload can still plan. A file that the stack has never seen makes a new configuration. */
function unlessUploadMissing(error: unknown): undefined {
  if (!(error instanceof Failure && error.code === 'UploadMissing')) throw error;
}

export async function predictState(context: ReadContext): Promise<Prediction> {
  const lost = (await together(NAMED_BY_AWS.map((resource) => lostKeys(context, resource)))).flat();
  const state = Object.fromEntries(Object.entries(context.state).filter(([key]) => !lost.includes(key)));
  // A new one will be made, which no member trusts yet.
  if (await isUserCaLost(context)) state.pki = { ...state.pki, userCaSha256: undefined };
  if (isBehindRotation(context))
    state.pki = { ...state.pki, ...Object.fromEntries(KEY_SETTINGS.map((name) => [name, undefined])) };
  const predicted = { ...context, state };
  for (const desired of machineConfig.desired(context.cluster)) {
    state[desired.key] = (await predictConfig(predicted, desired).catch(unlessUploadMissing)) ?? {};
  }
  for (const desired of launchTemplate.desired(context.cluster)) {
    state[desired.key] = { ...state[desired.key], version: await predictVersion(predicted, desired) };
  }
  return { state, lost };
}
