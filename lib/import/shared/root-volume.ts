import { GP3_BASELINE_IOPS, rootVolumeFindings } from '../../spec/checks/root-volume';
import type { WorkerDraft } from './conversion';
import type { Field } from './field';

const GP3_BASELINE_THROUGHPUT = 125;
/** What kOps and eksctl give an io1 or io2 volume that names none. */
const LEAST_IOPS = 100;

type RootVolume = Pick<WorkerDraft, 'volumeSize' | 'volumeType' | 'volumeIops' | 'volumeThroughput'>;

export function rootVolumeSize(field: Field, byDefault: number): number {
  const size = field.count() || field.conversion.byDefault('volumeSize', byDefault);
  if (size < 8) field.change('becomes 8 GiB, the size of the image');
  return Math.max(size, 8);
}

/** What is gp3's own is left out. */
export function rootVolumeOf(volumeSize: number, fields: Record<'type' | 'iops' | 'throughput', Field>): RootVolume {
  const given = fields.type.choice('gp3', 'gp2', 'io1', 'io2', 'standard', 'st1', 'sc1') ?? 'gp3';
  const volumeType = given === 'gp2' || given === 'io1' || given === 'io2' ? given : 'gp3';
  if (volumeType !== given) fields.type.change(`becomes gp3: a root volume cannot be of the type ${given}`);
  const isProvisioned = volumeType.startsWith('io');
  const above = (field: Field, baseline: number): number | undefined => {
    const value = field.count();
    return value !== undefined && value > baseline ? value : undefined;
  };
  const speed = {
    volumeIops: isProvisioned
      ? (above(fields.iops, LEAST_IOPS) ?? LEAST_IOPS)
      : above(fields.iops, volumeType === 'gp3' ? GP3_BASELINE_IOPS : 0),
    volumeThroughput: above(fields.throughput, volumeType === 'gp3' ? GP3_BASELINE_THROUGHPUT : 0),
  };
  for (const [key, field] of [
    ['volumeIops', fields.iops],
    ['volumeThroughput', fields.throughput],
  ] as const) {
    const problem = rootVolumeFindings([], { volumeType, volumeSize, ...speed }).find(
      ({ path }) => path.at(-1) === key,
    );
    if (!problem) continue;
    field.drop(`as ${key}: ${problem.message}`);
    speed[key] = isProvisioned && key === 'volumeIops' ? LEAST_IOPS : undefined;
  }
  return { volumeSize, volumeType: volumeType === 'gp3' ? undefined : volumeType, ...speed };
}
