import { DescribeImagesCommand, type Image } from '@aws-sdk/client-ec2';
import { GetParameterCommand } from '@aws-sdk/client-ssm';
import { ec2 } from '../../aws/ec2';
import { isThrottling, isTransient, unless } from '../../aws/errors';
import type { Permission } from '../../aws/permission';
import { ssm } from '../../aws/ssm';
import { messageOf } from '../../failure';
import type { MachineGroup } from '../../spec/groups';
import type { StackSettings } from '../../stack-settings';
import type { ResolvedImage } from '../../store/table/records';
import type { Architecture } from './machines-types';
import type { Findings, PreflightInput } from './types';

/** The public parameter in which the image's publisher names its newest build. */
function parameterOf(source: string, architecture: Architecture): string {
  if (source === 'al2023') return `/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-${architecture}`;
  const release = source.replace('ubuntu-', '');
  const debianName = architecture === 'x86_64' ? 'amd64' : 'arm64';
  return `/aws/service/canonical/ubuntu/server/${release}/stable/current/${debianName}/hvm/ebs-gp3/ami-id`;
}

export function imageParameterPermission({ partition, region }: StackSettings): Permission {
  const parameters = `arn:${partition}:ssm:${region}::parameter/aws/service`;
  return {
    actions: ['ssm:GetParameter'],
    resources: [`${parameters}/ami-amazon-linux-latest/*`, `${parameters}/canonical/*`],
  };
}

async function describeImage(id: string): Promise<Image | undefined> {
  const missing = ['NotFound', 'Malformed', 'Unavailable'].map((end) => `InvalidAMIID.${end}`);
  const call = new DescribeImagesCommand({ ImageIds: [id], IncludeDisabled: true });
  return (await unless(ec2().send(call), ...missing))?.Images?.[0];
}

/** Why EC2 would launch no machine from this image: "has been deregistered…", "is disabled". */
export async function launchProblem(imageId: string): Promise<string | undefined> {
  // EC2 answers for a deregistered image with an empty list, and one empty answer is no proof.
  const image = (await describeImage(imageId)) ?? (await describeImage(imageId));
  if (!image) return 'has been deregistered, or is not shared with this account any more';
  return image.State === 'available' ? undefined : `is ${image.State}, not available`;
}

export async function findImage(source: string, architecture: Architecture): Promise<Image | undefined> {
  const id = source.startsWith('ami-')
    ? source
    : (
        await unless(
          ssm().send(new GetParameterCommand({ Name: parameterOf(source, architecture) })),
          'ParameterNotFound',
        )
      )?.Parameter?.Value;
  return id ? describeImage(id) : undefined;
}

function imageProblem(group: MachineGroup, architecture: Architecture, image: Image): string | undefined {
  if (image.State !== 'available') return `${image.ImageId} is ${image.State}, not available`;
  if (image.Architecture !== architecture) {
    return `${image.ImageId} is for ${image.Architecture}, but ${group.instanceTypes[0]} is ${architecture}`;
  }
  return image.Platform?.toLowerCase() === 'windows' ? `${image.ImageId} is a Windows image` : undefined;
}

/** By pool. A stored image stays, unless its source or architecture changes or an update is asked for. */
export async function resolveImages(
  { resolved, updateImage, imagePools, stack }: PreflightInput,
  pools: { group: MachineGroup; architecture: Architecture }[],
  findings: Findings,
): Promise<Record<string, ResolvedImage>> {
  const images: Record<string, ResolvedImage> = {};
  const looked = new Map<string, Image | undefined>();
  for (const { group, architecture } of pools) {
    const source = group.image;
    const refuse = (message: string, field = 'image'): void => {
      findings.problems.push({ path: `${group.path}.${field}`, message });
    };
    const stored = resolved?.images?.[group.pool];
    const updated = updateImage && (imagePools?.includes(group.pool) ?? true);
    if (!updated && stored?.source === source && stored.architecture === architecture) {
      images[group.pool] = stored;
      continue;
    }

    const lookup = `${source} for ${architecture}`;
    try {
      // One empty answer is no proof.
      if (!looked.has(lookup))
        looked.set(lookup, (await findImage(source, architecture)) ?? (await findImage(source, architecture)));
    } catch (error) {
      if (isThrottling(error) || isTransient(error)) throw error;
      refuse(`the image ${lookup} could not be looked up (${messageOf(error)})`);
      continue;
    }
    const image = looked.get(lookup);
    if (!image?.ImageId || !image.RootDeviceName) {
      refuse(`this account sees no image ${lookup} in ${stack.region}`);
      continue;
    }
    const problem = imageProblem(group, architecture, image);
    if (problem) refuse(problem);
    const rootSize =
      image.BlockDeviceMappings?.find((each) => each.DeviceName === image.RootDeviceName)?.Ebs?.VolumeSize ?? 0;
    if (rootSize > group.volumeSize)
      refuse(`${image.ImageId} needs ${rootSize} GiB, not ${group.volumeSize}`, 'volumeSize');
    images[group.pool] = {
      source,
      id: image.ImageId,
      architecture,
      rootDevice: image.RootDeviceName,
      createdAt: image.CreationDate,
    };
  }
  return images;
}
