/** The accepted minor versions, oldest first, and the day on which upstream support of each ends. */
export const END_OF_LIFE: Readonly<Record<string, string>> = {
  '1.33': '2026-06-28',
  '1.34': '2026-10-27',
  '1.35': '2027-02-28',
  '1.36': '2027-06-28',
  '1.37': '2027-10-28',
  '1.38': '2028-02-28',
};

export const OLDEST_VERSION = '1.33';
export const NEWEST_VERSION = '1.38';
export const DEFAULT_VERSION = '1.37';

const numbers = (version: string): number[] => version.replace(/^v/, '').split('.').map(Number);

/** `1.34.3` gives `1.34`. */
export const minorOf = (version: string): string => numbers(version).slice(0, 2).join('.');
/** `1.34.3` gives 34. */
export const minorNumber = (version: string): number => numbers(version)[1] ?? 0;
export const isExactVersion = (version: string): boolean => numbers(version).length === 3;
export const isAcceptedVersion = (version: string): boolean => Object.hasOwn(END_OF_LIFE, minorOf(version));

/** For sorting. A minor version equals each of its patches. */
export function compareVersions(a: string, b: string): number {
  const other = numbers(b);
  const differences = numbers(a).map((part, index) => part - (other[index] ?? part));
  return differences.find((difference) => difference !== 0) ?? 0;
}

/** By how many minor versions Kubernetes lets a kubelet trail the API server. */
export const KUBELET_SKEW = 3;

/** Why a group cannot run this version under that control plane. */
export function skewProblem(group: string, controlPlane: string): string | undefined {
  if (compareVersions(group, controlPlane) > 0)
    return `is ${group}, and no worker may be newer than the control plane, which is to run ${controlPlane}`;
  if (minorNumber(controlPlane) - minorNumber(group) <= KUBELET_SKEW) return undefined;
  return `is ${group}, more than ${KUBELET_SKEW} minor versions behind the control plane, which is to run ${controlPlane}`;
}

export function endOfLifeWarning(version: string, now: Date = new Date()): string | undefined {
  const end = END_OF_LIFE[minorOf(version)];
  if (!end || now.toISOString().slice(0, 10) <= end) return undefined;
  return `Kubernetes ${minorOf(version)} reached its end of life on ${end}, and gets no more security fixes`;
}
