import { type Address, ReleaseAddressCommand } from '@aws-sdk/client-ec2';
import { ec2 } from '../../aws/ec2';
import { isError } from '../../aws/errors';
import type { Ec2Seen } from './ec2-kind';
import { type Blocker, removeUnlessBlocked } from './removal';
import { type Context, type Outcome, pending } from './resource';

interface Release {
  /** Takes the address off what holds it. */
  first?: () => Promise<unknown>;
  blockers?: Blocker[];
}

export async function releaseAddress(context: Context, seen: Ec2Seen<Address>, how: Release): Promise<Outcome> {
  const release = async (): Promise<void> => {
    await how.first?.();
    await ec2().send(new ReleaseAddressCommand({ AllocationId: seen.id }));
  };
  try {
    return await removeUnlessBlocked(context, seen, release, async () => how.blockers ?? []);
  } catch (error) {
    // EC2's answer both for an address that is already released and for one that a NAT gateway has not let go.
    if (isError(error, 'AuthFailure')) return pending(`${seen.label} to be released`);
    throw error;
  }
}
