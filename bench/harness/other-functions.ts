// Runs the functions that no create, delete or sweep does, so that each has a peak of memory.
import { generateKeyPairSync } from 'node:crypto';
import { type BenchCloud, succeeded, until } from './cloud';
import { NAME, SHAPE } from './cluster';
import { meter, peakMemory, type Usage } from './usage';

export async function useOtherFunctions(cloud: BenchCloud): Promise<Usage> {
  const { api, aws, issuerUrl, stack } = cloud;
  const used = meter(cloud);
  const params = { name: NAME };
  const { publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const body = { publicKey: publicKey.export({ type: 'spki', format: 'pem' }).toString() };
  await api.call('createCredential', { params, body });
  const keys = await fetch(`${issuerUrl}/${(await api.get(NAME)).id}/openid/v1/jwks`);
  if (!keys.ok) throw new Error(`The issuer answered ${keys.status}.`);
  await succeeded(cloud, await api.call('drillCluster', { params, body: {} }));

  const { items } = await api.call('listMachines', { params });
  const InstanceId = items.find(({ group }) => group === SHAPE.workerGroup)?.instanceId;
  await aws.autoScaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: false });
  await until('the retire function to run', 1_000, async () => `${stack.name}-retire` in peakMemory(used()));
  return used();
}
