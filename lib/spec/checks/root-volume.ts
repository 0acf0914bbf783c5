// EC2 accepts a launch template with a speed that its volume cannot have, and then fails every launch.
import type { Finding, Path } from '../problems';
import type { MachineFields } from '../schema';
import { finding } from './shared';

/** Every gp3 volume has these, whatever its size. */
export const GP3_BASELINE_IOPS = 3000;
const GP3_IOPS_FOR_A_MIB = 4;

const IOPS = {
  gp3: { least: GP3_BASELINE_IOPS, most: 80_000, perGiB: 500 },
  io1: { least: 100, most: 64_000, perGiB: 50 },
  io2: { least: 100, most: 256_000, perGiB: 1000 },
};

type RootVolume = Pick<MachineFields, 'volumeType' | 'volumeSize' | 'volumeIops' | 'volumeThroughput'>;

function iopsProblem({ volumeType: type, volumeSize, volumeIops }: RootVolume): string | undefined {
  if (volumeIops === undefined) return type.startsWith('io') ? `is required for ${type}` : undefined;
  if (type === 'gp2') return 'cannot be set for gp2';
  const { least, most, perGiB } = IOPS[type];
  const limit = Math.min(most, perGiB * volumeSize);
  if (volumeIops >= least && volumeIops <= limit) return undefined;
  return `must be from ${least} to ${limit} for ${volumeSize} GiB of ${type}`;
}

function throughputProblem({
  volumeType,
  volumeIops = GP3_BASELINE_IOPS,
  volumeThroughput,
}: RootVolume): string | undefined {
  if (volumeThroughput === undefined) return undefined;
  if (volumeType !== 'gp3') return `cannot be set for ${volumeType}`;
  const needed = volumeThroughput * GP3_IOPS_FOR_A_MIB;
  return needed > volumeIops ? `${volumeThroughput} MiB/s needs a volumeIops of at least ${needed}` : undefined;
}

export function rootVolumeFindings(at: Path, volume: RootVolume): Finding[] {
  const problems = { volumeIops: iopsProblem(volume), volumeThroughput: throughputProblem(volume) };
  const reads = ['volumeType', 'volumeSize', 'volumeIops'].map((key) => [...at, key]);
  return Object.entries(problems).flatMap(([key, problem]) =>
    problem ? finding([...at, key], problem, ...reads) : [],
  );
}
