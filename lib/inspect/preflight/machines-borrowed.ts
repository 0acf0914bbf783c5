// The user's own keys and security groups, which machines use.
import { DescribeKeyCommand, type DescribeKeyResponse, type KeyMetadata } from '@aws-sdk/client-kms';
import { emptyAnswer, unless } from '../../aws/errors';
import { kms } from '../../aws/kms';
import { securityGroups } from '../../resources/network/kinds';
import { findEc2 } from '../../resources/shared/ec2-kind';
import { CLUSTER_ID_TAG } from '../../resources/shared/tags';
import type { MachineGroup } from '../../spec/groups';
import type { ClusterSpec } from '../../spec/schema';
import { tryCheck } from './findings';
import { checkListed } from './machines-listed';
import type { Findings, PreflightInput } from './types';

/** The fields of the spec that name a key. */
export function volumeKeyUses(spec: ClusterSpec): { path: string; keyId: string }[] {
  return [
    { path: 'spec.controlPlane.etcdVolume.kmsKeyId', keyId: spec.controlPlane.etcdVolume.kmsKeyId },
    { path: 'spec.controlPlane.volumeKmsKeyId', keyId: spec.controlPlane.volumeKmsKeyId },
    ...spec.workers.map((group, index) => ({
      path: `spec.workers[${index}].volumeKmsKeyId`,
      keyId: group.volumeKmsKeyId,
    })),
  ].flatMap(({ path, keyId }) => (keyId ? [{ path, keyId }] : []));
}

/** Nothing only if KMS says that there is no such key. */
export async function findKey(KeyId: string): Promise<KeyMetadata | undefined> {
  const ask = (): Promise<DescribeKeyResponse | undefined> =>
    unless(kms().send(new DescribeKeyCommand({ KeyId })), 'NotFound');
  // KMS's reads can lag, and a key that is taken for lost stops an operation or degrades the cluster.
  const reply = (await ask()) ?? (await ask());
  if (reply && !reply.KeyMetadata) throw emptyAnswer('DescribeKey');
  return reply?.KeyMetadata;
}

/** EC2 accepts a key that it cannot use, and then deletes the volume without a word. */
export async function checkVolumeKeys(
  { spec, stack }: Pick<PreflightInput, 'spec' | 'stack'>,
  findings: Findings,
): Promise<void> {
  const uses = volumeKeyUses(spec);
  for (const KeyId of new Set(uses.map(({ keyId }) => keyId))) {
    const paths = uses.filter(({ keyId }) => keyId === KeyId).map(({ path }) => path);
    const refuse = (reason: string): void => {
      findings.problems.push(...paths.map((path) => ({ path, message: `the KMS key ${KeyId} ${reason}` })));
    };
    await tryCheck(findings, `the KMS key ${KeyId}`, async () => {
      if (KeyId.startsWith('arn:') && KeyId.split(':')[3] !== stack.region) return refuse(`is not in ${stack.region}`);
      const key = await findKey(KeyId);
      if (!key) return refuse(`does not exist in ${stack.region}`);
      if (key.KeyState !== 'Enabled') return refuse(`is not enabled: its state is ${key.KeyState}`);
      if ((key.KeySpec ?? 'SYMMETRIC_DEFAULT') !== 'SYMMETRIC_DEFAULT')
        return refuse('is not symmetric, as EBS requires');
      if (key.KeyManager !== 'AWS' && paths.some((path) => path.endsWith('.volumeKmsKeyId'))) {
        findings.notes.push(
          `the policy of ${KeyId} must let AWSServiceRoleForAutoScaling use it and create grants on it`,
        );
      }
    });
  }
}

export async function checkSecurityGroups(
  { spec, state }: Pick<PreflightInput, 'spec' | 'state'>,
  pools: MachineGroup[],
  findings: Findings,
): Promise<void> {
  const vpcId = spec.network.vpcId ?? state.vpc?.id;
  await checkListed(pools, 'securityGroups', findings, async (id) => {
    const found = await findEc2(securityGroups, id);
    if (!found) return 'does not exist';
    if (found.item.VpcId !== vpcId) return `is in ${found.item.VpcId}, not in the cluster's VPC`;
    // It would admit these machines to that cluster's kubelets and etcd, and block that cluster's delete.
    const owner = found.tags[CLUSTER_ID_TAG];
    return owner ? `belongs to the cluster ${owner}` : undefined;
  });
}
