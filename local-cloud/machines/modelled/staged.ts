// Whether the bucket holds what a modelled machine would download. It lists the files, and reads none.
import type { Architecture } from '../../../lib/protocol/artifacts';
import { imagesOf, kubernetesSet, programsOf, stagedKeys } from '../../../lib/protocol/staged';
import type { Bucket } from '../../../lib/store/bucket/bucket';
import { stagedFiles } from '../../../lib/store/bucket/staged';
import type { RuleContext } from '../../endpoint/rule';
import type { Instance } from '../instances';
import type { Self } from './world';

/** No release of etcd has this number. */
export const MODELLED_ETCD = '0.0.0';

async function architectureOf({ aws }: RuleContext, { id }: Instance): Promise<Architecture> {
  const { Reservations } = await aws.ec2.describeInstances({ InstanceIds: [id] });
  const { Images } = await aws.ec2.describeImages({ ImageIds: [Reservations?.[0]?.Instances?.[0]?.ImageId ?? ''] });
  return Images?.[0]?.Architecture === 'arm64' ? 'arm64' : 'amd64';
}

export async function isNodeStaged(context: RuleContext, instance: Instance, bucket: Bucket): Promise<boolean> {
  const staged = await stagedFiles(bucket);
  return staged.length > 0 && staged.includes(stagedKeys.node(await architectureOf(context, instance)));
}

export async function isAllStaged({ world, instance, bucket, config }: Self): Promise<boolean> {
  const [staged, arch] = await Promise.all([stagedFiles(bucket), architectureOf(world.context, instance)]);
  const { kubernetesVersion } = config.cluster;
  const set = kubernetesSet(kubernetesVersion, arch);
  const isMember = config.role === 'control-plane';
  const programs = programsOf(config, arch, MODELLED_ETCD);
  const images = imagesOf(config.role, kubernetesVersion, isMember ? MODELLED_ETCD : undefined);
  return [
    ...programs.map(({ url }) => stagedKeys.program(set, url)),
    ...images.map((each) => stagedKeys.image(set, each)),
  ].every((key) => staged.includes(key));
}
