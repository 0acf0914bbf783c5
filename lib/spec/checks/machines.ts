import { CONTROL_PLANE, isMemberName } from '../groups';
import type { Finding, Path } from '../problems';
import type { ClusterSpec, MachineFields } from '../schema';
import { referenceFindings } from './addons';
import { rootVolumeFindings } from './root-volume';
import { finding, poolsOf, repeats } from './shared';

/** A volume mounted at or above one of these would hide the system, or Slipway's own files. */
const SYSTEM_PATHS = [
  '/bin',
  '/boot',
  '/dev',
  '/etc/kubernetes',
  '/lib',
  '/lib64',
  '/proc',
  '/run',
  '/sbin',
  '/sys',
  '/usr/bin',
  '/usr/local/bin',
  '/var/lib/etcd',
];
const OWN_FILES =
  /^\/(?:etc\/kubernetes\/(?:pki\/|[\w-]+\.conf$|manifests\/(?:etcd|kube-[a-z-]+)\.yaml$)|var\/lib\/etcd\/|proc\/|sys\/|dev\/)/;

function* volumeFindings(at: Path, { volumes }: MachineFields): Iterable<Finding> {
  yield* repeats(
    volumes.map(({ mountPath }) => mountPath),
    (index) => [...at, 'volumes', index, 'mountPath'],
  );
  for (const [index, { type, size, iops, throughput, mountPath }] of volumes.entries()) {
    const about = (key: string, message: string): Finding =>
      finding([...at, 'volumes', index, key], message, [...at, 'volumes', index, 'type']);
    const hidden = SYSTEM_PATHS.find((path) => `${path}/`.startsWith(`${mountPath}/`));
    if (hidden) yield about('mountPath', `a volume here would hide ${hidden}`);
    if (type.startsWith('io') && iops === undefined) yield about('iops', `is required for ${type}`);
    if (!type.startsWith('io') && type !== 'gp3' && iops !== undefined)
      yield about('iops', `cannot be set for ${type}`);
    if (type !== 'gp3' && throughput !== undefined) yield about('throughput', `cannot be set for ${type}`);
    const least = { gp2: 1, gp3: 1, io1: 4, io2: 4, st1: 125, sc1: 125 }[type];
    if (size < least) yield about('size', `must be at least ${least} for ${type}`);
  }
}

function* fileFindings(at: Path, { files }: MachineFields): Iterable<Finding> {
  yield* repeats(
    files.map(({ path }) => path),
    (index) => [...at, 'files', index, 'path'],
  );
  for (const [index, { path, content, source }] of files.entries()) {
    const here = [...at, 'files', index];
    if ((content === undefined) === (source === undefined)) yield finding(here, 'needs either content or source');
    if (OWN_FILES.test(path)) yield finding([...here, 'path'], `${path} belongs to the system or to Slipway`);
    yield* referenceFindings([...here, 'source'], source);
  }
}

export function* machineFindings(spec: ClusterSpec): Iterable<Finding> {
  yield* repeats(
    spec.workers.map(({ name }) => name),
    (index) => ['workers', index, 'name'],
  );
  for (const [
    index,
    { name, min, max, rollingUpdate, labels, instanceProfile, spot, onDemand },
  ] of spec.workers.entries()) {
    const at = ['workers', index];
    if (name === CONTROL_PLANE || isMemberName(name))
      yield finding([...at, 'name'], `${name} is reserved for the control plane`);
    if (min > max) yield finding([...at, 'min'], `${min} is more than max, which is ${max}`);
    if (onDemand && !spot)
      yield finding([...at, 'onDemand'], 'needs spot: true, without which every machine is On-Demand', [...at, 'spot']);
    if (rollingUpdate.maxSurge + rollingUpdate.maxUnavailable === 0) {
      yield finding([...at, 'rollingUpdate'], 'maxSurge and maxUnavailable cannot both be 0');
    }
    if ('node-role.kubernetes.io/control-plane' in labels) {
      yield finding([...at, 'labels'], 'a worker cannot have the label node-role.kubernetes.io/control-plane');
    }
    if (instanceProfile && instanceProfile.split('/').at(-1) === spec.controlPlane.instanceProfile?.split('/').at(-1)) {
      yield finding(
        [...at, 'instanceProfile'],
        "is the control plane's too, which would let workers read the cluster's keys",
      );
    }
  }
  for (const [at, pool] of poolsOf(spec)) {
    if (pool.instanceProfile && pool.policyArns.length > 0) {
      yield finding(
        [...at, 'policyArns'],
        'cannot be attached to an existing instanceProfile, which Slipway never changes',
      );
    }
    yield* repeats(
      pool.taints.map((taint) => taint.replace(/=.*:/, ':')),
      (index) => [...at, 'taints', index],
    );
    yield* rootVolumeFindings(at, pool);
    yield* volumeFindings(at, pool);
    yield* fileFindings(at, pool);
  }
}
