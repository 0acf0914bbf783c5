// Whether there is a newer image or patch release than a cluster has.
import type { Image } from '@aws-sdk/client-ec2';
import type { Permission } from '../../aws/permission';
import { versionOfGroup } from '../../resources/compute/placement';
import { anywhere } from '../../resources/shared/permissions';
import { CONTROL_PLANE } from '../../spec/groups';
import { compareVersions, isExactVersion, minorOf } from '../../spec/versions';
import { type StackSettings, stackSettings } from '../../stack-settings';
import type { ClusterRecord, Resolved, ResolvedImage } from '../../store/table/records';
import { findImage, imageParameterPermission } from './machines-images';
import { newestPatch } from './machines-version';

/** Looks each up once, however many clusters ask. */
export class Releases {
  /** The ids of the images that it has found, by source and architecture. */
  readonly images: Record<string, string> = {};
  private readonly asked = new Map<string, Promise<unknown>>();

  /** It throws if its publisher names none, since that does not show that there is no newer one. */
  image({ source, architecture }: ResolvedImage): Promise<Image> {
    return this.once(`${source}/${architecture}`, async () => {
      const image = await findImage(source, architecture);
      if (!image?.ImageId) throw new Error(`the newest ${source} for ${architecture} could not be found`);
      this.images[`${source}/${architecture}`] = image.ImageId;
      return image;
    });
  }

  patch(minor: string): Promise<string | undefined> {
    return this.once(minor, () => newestPatch(stackSettings(), minor));
  }

  private once<T>(name: string, read: () => Promise<T>): Promise<T> {
    if (!this.asked.has(name)) this.asked.set(name, read());
    return this.asked.get(name) as Promise<T>;
  }
}

async function newerImages({ images }: Resolved, releases: Releases): Promise<string[]> {
  const found: string[] = [];
  for (const stored of Object.values(images).filter(({ source, id }) => source !== id)) {
    const { ImageId, CreationDate = '' } = await releases.image(stored);
    const isOlder = stored.createdAt !== undefined && CreationDate < stored.createdAt;
    if (ImageId !== stored.id && !isOlder) found.push(`${ImageId} is the newest ${stored.source}`);
  }
  return found;
}

/** A version that the spec gives with its patch number stays. */
async function newerPatches({ spec }: ClusterRecord, resolved: Resolved, releases: Releases): Promise<string[]> {
  const pools = [{ name: CONTROL_PLANE, kubernetesVersion: spec.kubernetesVersion }, ...spec.workers];
  const found: string[] = [];
  for (const { name, kubernetesVersion: asked } of pools) {
    if (!asked || isExactVersion(asked)) continue;
    const running = versionOfGroup(resolved, name);
    // A group of the control plane's minor version goes with the control plane.
    if (name !== CONTROL_PLANE && minorOf(running) === minorOf(resolved.kubernetesVersion)) continue;
    const newest = await releases.patch(asked);
    if (newest && compareVersions(newest, running) > 0) found.push(`${newest} is the newest Kubernetes ${asked}`);
  }
  return found;
}

/** A phrase for each. It throws if it cannot tell. */
export async function newerFor(
  record: ClusterRecord,
  releases: Releases,
  wanted: { images: boolean; patches: boolean },
): Promise<string[]> {
  const { resolved } = record;
  if (!resolved) return [];
  const images = wanted.images ? await newerImages(resolved, releases) : [];
  return [...new Set([...images, ...(wanted.patches ? await newerPatches(record, resolved, releases) : [])])];
}

export const newerPermissions = (stack: StackSettings): Permission[] => [
  anywhere('ec2:DescribeImages'),
  imageParameterPermission(stack),
];
