// A worker trusts the CAs that the bucket names, and says which those are, so that a rotation can see the old one go.
import { Failure } from '../../failure';
import { instanceArn, keys } from '../../protocol/layout';
import type { JoinInfo } from '../../protocol/reports';
import { sha256 } from '../../sha256';
import type { AgentContext, MachineContext } from '../base/context';
import { NotReady } from '../base/errors';
import { paths } from '../base/paths';
import { caCertHash } from '../kubernetes/join-info';
import { certificatesIn } from '../kubernetes/key-files';

/** A running kubelet reads the file again by itself. Gives its text. */
export async function takeCas({ bucket, config, files }: AgentContext, info: JoinInfo): Promise<string> {
  const bundle = (await bucket.read(keys.caCertificate(config.cluster.id)))?.body.toString();
  if (!bundle) throw new NotReady("the cluster's CA is not in the bucket");
  if (!certificatesIn(bundle).map(caCertHash).includes(info.caCertHash)) {
    throw new Failure(
      'WrongAuthority',
      'The CA in the bucket is not the one that the members use.',
      'Run `slipway apply`.',
    );
  }
  if (bundle !== (await files.textIfAny(paths.ca))) await files.write(paths.ca, bundle, 0o644);
  return bundle;
}

export async function reportCas({ bucket, config, identity }: MachineContext, bundle: string): Promise<void> {
  const arn = instanceArn(config.cluster, identity.instanceId);
  await bucket.write(keys.trusts(config.cluster.id, arn, sha256(bundle)), bundle);
}
